package apply

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// These rules follow kubectl rollout status, and kstatus's conventions for other kinds. The module of kstatus
// would add an old k8s.io/kubectl and k8s.io/cli-runtime to each module that imports kjoin.

// rollout has the fields of the workloads that tell whether their pods are up.
type rollout struct {
	Spec struct {
		Replicas       int64 `json:"replicas"`
		UpdateStrategy struct {
			Type          string `json:"type"`
			RollingUpdate struct {
				Partition int64 `json:"partition"`
			} `json:"rollingUpdate"`
		} `json:"updateStrategy"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration     int64      `json:"observedGeneration"`
		Conditions             conditions `json:"conditions"`
		Replicas               int64      `json:"replicas"`
		UpdatedReplicas        int64      `json:"updatedReplicas"`
		AvailableReplicas      int64      `json:"availableReplicas"`
		DesiredNumberScheduled int64      `json:"desiredNumberScheduled"`
		UpdatedNumberScheduled int64      `json:"updatedNumberScheduled"`
		NumberAvailable        int64      `json:"numberAvailable"`
	} `json:"status"`
}

func rolloutLacks(object manifest.Object) (string, error) {
	var r rollout
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &r); err != nil {
		return "", err
	}
	if r.Status.ObservedGeneration < object.GetGeneration() {
		return "its controller has not seen it", nil
	}
	if c := meta.FindStatusCondition(r.Status.Conditions, "Progressing"); c != nil && c.Reason == "ProgressDeadlineExceeded" {
		return "", errors.New(c.Message)
	}
	wanted, available, outdated := r.Spec.Replicas, r.Status.AvailableReplicas, int64(0)
	switch object.GetKind() {
	case "Deployment":
		outdated = max(wanted, r.Status.Replicas) - r.Status.UpdatedReplicas
	case "StatefulSet":
		outdated = wanted - r.Spec.UpdateStrategy.RollingUpdate.Partition - r.Status.UpdatedReplicas
	case "DaemonSet":
		wanted, available = r.Status.DesiredNumberScheduled, r.Status.NumberAvailable
		outdated = wanted - r.Status.UpdatedNumberScheduled
	}
	switch {
	case available < wanted:
		return fmt.Sprintf("%d of its %d pods are available", available, wanted), nil
	case outdated > 0 && r.Spec.UpdateStrategy.Type != "OnDelete":
		return fmt.Sprintf("%d of its pods are not updated", outdated), nil
	}
	return "", nil
}

// conditionsLack judges a CRD or a custom resource. One with no status, or with one of another shape, lacks nothing.
func conditionsLack(object manifest.Object) (string, error) {
	var fields struct {
		Status struct {
			ObservedGeneration int64      `json:"observedGeneration"`
			Conditions         conditions `json:"conditions"`
		} `json:"status"`
	}
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &fields) // it leaves out what does not fit
	seen, all := fields.Status.ObservedGeneration, fields.Status.Conditions
	if seen > 0 && seen < object.GetGeneration() {
		return "its controller has not seen it", nil
	}
	for _, c := range all {
		switch isTrue := c.Status == metav1.ConditionTrue; {
		case c.Type == "Stalled" && isTrue, c.Type == "NamesAccepted" && c.Status == metav1.ConditionFalse:
			return "", errors.New(cmp.Or(c.Message, c.Reason))
		case c.Type == "Reconciling" && isTrue, c.Type == "Ready" && !isTrue:
			return cmp.Or(c.Message, "it is not Ready"), nil
		}
	}
	if object.Is(manifest.CRD) {
		return all.lack("Established"), nil
	}
	return "", nil
}
