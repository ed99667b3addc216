package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

const (
	ingress = "Ingress.networking.k8s.io"
	gateway = "Gateway.gateway.networking.k8s.io"
)

var rolledOut = []string{"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "ReplicationController"}

var routes = []string{"HTTPRoute.gateway.networking.k8s.io", "GRPCRoute.gateway.networking.k8s.io"}

// awaits is false for the kinds that are ready when they exist. A claim is among them, since it binds only for a pod.
func (c *Client) awaits(object manifest.Object) bool {
	switch waveOf(object) {
	case settings:
		return object.Is(ingress)
	case webhooks:
		return object.Is(apiService)
	case customResources:
		return c.WholeCluster
	}
	return true
}

// fields are those of the kinds that have a rule of their own.
type fields struct {
	Spec struct {
		Paused           bool   `json:"paused"`
		Suspend          bool   `json:"suspend"`
		IngressClassName string `json:"ingressClassName"`
		GatewayClassName string `json:"gatewayClassName"`
		ParentRefs       []struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"parentRefs"`
	} `json:"spec"`
	Status struct {
		Phase        string     `json:"phase"`
		Conditions   conditions `json:"conditions"`
		LoadBalancer struct {
			Ingress []struct{} `json:"ingress"`
		} `json:"loadBalancer"`
		Parents []struct {
			Conditions conditions `json:"conditions"`
		} `json:"parents"`
	} `json:"status"`
}

func fieldsOf(object manifest.Object) (f fields, _ error) {
	return f, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &f)
}

type conditions []metav1.Condition

// lack returns "" if some conditions are true.
func (c conditions) lack(names ...string) string {
	for _, name := range names {
		if condition := cmp.Or(meta.FindStatusCondition(c, name), &metav1.Condition{}); condition.Status != metav1.ConditionTrue {
			return strings.TrimSuffix("it is not "+name+": "+cmp.Or(condition.Message, condition.Reason), ": ")
		}
	}
	return ""
}

// whyNotReady returns "" for an object that is ready. An error means that waiting is no use.
func (c *Client) whyNotReady(ctx context.Context, object manifest.Object) (string, error) {
	if object.Is(manifest.Namespace) {
		return c.NamespaceLacks(ctx, object.GetName())
	}
	if !object.Is(slices.Concat(rolledOut, routes, []string{Job, "Pod", apiService, ingress, gateway})...) {
		why, err := conditionsLack(object)
		if why == "" && err == nil && object.Is(manifest.CRD) {
			return c.discoveryLacks(ctx, object)
		}
		return why, err
	}
	f, err := fieldsOf(object)
	switch {
	case err != nil:
		return "", err
	case f.Spec.Paused, f.Spec.Suspend, f.Status.Phase == "Succeeded":
		return "", nil
	case f.Status.Phase == "Failed":
		return "", errors.New("it has failed")
	case object.Is(Job) && f.Status.Conditions.lack("Failed") == "":
		return "", fmt.Errorf("it has failed: %s", meta.FindStatusCondition(f.Status.Conditions, "Failed").Message)
	case object.Is(Job):
		return f.Status.Conditions.lack("Complete"), nil
	case object.Is("Pod"):
		return f.Status.Conditions.lack("Ready"), nil
	case object.Is(apiService):
		return f.Status.Conditions.lack("Available"), nil
	case object.Is(rolledOut...):
		return rolloutLacks(object)
	}
	return c.routingLacks(object, f), nil
}

// routingLacks waits for an Ingress, a Gateway or a route only if its class is known to have a controller.
func (c *Client) routingLacks(object manifest.Object, f fields) string {
	switch {
	case object.Is(ingress) && slices.Contains(c.IngressClasses, f.Spec.IngressClassName) &&
		len(f.Status.LoadBalancer.Ingress) == 0:
		return "its controller has not taken it"
	case object.Is(gateway) && slices.Contains(c.GatewayClasses, f.Spec.GatewayClassName):
		return f.Status.Conditions.lack("Programmed")
	}
	for _, parent := range f.Spec.ParentRefs {
		if !c.hasController(cmp.Or(parent.Namespace, object.GetNamespace()), parent.Name) {
			continue
		}
		if len(f.Status.Parents) == 0 {
			return "its Gateway has not taken it"
		}
		return f.Status.Parents[0].Conditions.lack("Accepted", "ResolvedRefs")
	}
	return ""
}

func (c *Client) hasController(namespace, name string) bool {
	return slices.ContainsFunc(c.known, func(o manifest.Object) bool {
		if !o.Is(gateway) || o.GetNamespace() != namespace || o.GetName() != name {
			return false
		}
		f, err := fieldsOf(o)
		return err == nil && slices.Contains(c.GatewayClasses, f.Spec.GatewayClassName)
	})
}

// NamespaceLacks returns what a new namespace still needs before the API admits pods to it.
func (c *Client) NamespaceLacks(ctx context.Context, name string) (string, error) {
	_, err := c.Typed.CoreV1().ServiceAccounts(name).Get(ctx, "default", metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "the default service account of the namespace " + name, nil
	}
	return "", err
}

// discoveryLacks waits for what clients look a CRD's kind up in, which follows its condition by a moment.
func (c *Client) discoveryLacks(ctx context.Context, object manifest.Object) (string, error) {
	crd, err := manifest.DefinitionOf(object.Unstructured)
	for _, version := range crd.Versions {
		if version.Served && err == nil {
			_, err = c.resourceOf(ctx, schema.GroupVersionKind{Group: crd.Group, Version: version.Name, Kind: crd.Names.Kind})
		}
	}
	if errors.Is(err, ErrNotServed) {
		return err.Error(), nil
	}
	return "", err
}
