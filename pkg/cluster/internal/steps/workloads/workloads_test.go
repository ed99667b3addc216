package workloads

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

var (
	booted        = time.Date(2025, 1, 1, 12, 0, 0, 0, time.UTC)
	before, after = metav1.NewTime(booted.Add(-time.Hour)), metav1.NewTime(booted.Add(time.Second))
)

type listed struct {
	pods   []corev1.Pod
	slices []discoveryv1.EndpointSlice
}

func (l *listed) AllPods(context.Context) ([]corev1.Pod, error) { return slices.Clone(l.pods), nil }

func (l *listed) AllEndpointSlices(context.Context) ([]discoveryv1.EndpointSlice, error) {
	return l.slices, nil
}

type edit func(*corev1.Pod)

// pod returns a list of one pod, which without edits has been Ready since before the snapshot.
func pod(edits ...edit) []corev1.Pod {
	p := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db", UID: "db", CreationTimestamp: before}}
	p.Status.PodIPs = []corev1.PodIP{{IP: "10.0.0.2"}}
	for _, change := range append([]edit{status(corev1.ConditionTrue, before)}, edits...) {
		change(&p)
	}
	return []corev1.Pod{p}
}

func status(ready corev1.ConditionStatus, since metav1.Time) edit {
	return func(p *corev1.Pod) {
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready, LastTransitionTime: since}}
		running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: since}}
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: running}}
	}
}

func crashing(p *corev1.Pod) {
	status(corev1.ConditionFalse, after)(p)
	main := &p.Status.ContainerStatuses[0]
	main.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	main.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{StartedAt: after}
}

func owned(p *corev1.Pod) {
	p.OwnerReferences = []metav1.OwnerReference{{UID: "set", Controller: new(true)}}
}

func successor(p *corev1.Pod) { p.Name, p.UID, p.CreationTimestamp = "next", "next", after }

func phase(phase corev1.PodPhase) edit { return func(p *corev1.Pod) { p.Status.Phase = phase } }

func endpoint(address string, ready bool) []discoveryv1.EndpointSlice {
	var slice discoveryv1.EndpointSlice
	slice.Labels = map[string]string{discoveryv1.LabelManagedBy: sliceController, discoveryv1.LabelServiceName: "sql"}
	slice.Endpoints = []discoveryv1.Endpoint{{
		Addresses: []string{address}, Conditions: discoveryv1.EndpointConditions{Ready: &ready},
		TargetRef: &corev1.ObjectReference{UID: types.UID("db")},
	}}
	return []discoveryv1.EndpointSlice{slice}
}

func TestAwait(t *testing.T) {
	const done = "[] <nil>"
	back, starting := status(corev1.ConditionTrue, after), status(corev1.ConditionFalse, after)
	for name, test := range map[string]struct {
		first []corev1.Pod
		later listed
		want  string
	}{
		"Ready again":              {pod(), listed{pods: pod(back)}, done},
		"only the old status":      {pod(), listed{pods: pod()}, "shop/db (its container main does not run)"},
		"reported before the list": {pod(starting), listed{pods: pod(starting)}, "shop/db (not Ready)"},
		"cannot come back":         {pod(), listed{pods: pod(crashing)}, "shop/db (CrashLoopBackOff)"},
		"was not Ready":            {pod(status(corev1.ConditionFalse, before)), listed{pods: pod(crashing)}, done},
		"crashed before the list":  {pod(crashing), listed{pods: pod(crashing)}, done},
		"finished":                 {pod(), listed{pods: pod(phase(corev1.PodSucceeded))}, done},
		"failed for good":          {pod(), listed{pods: pod(phase(corev1.PodFailed))}, "[shop/db] <nil>"},
		"scaled away":              {pod(owned), listed{}, done},
		"replaced":                 {pod(owned), listed{pods: pod(owned, successor, back)}, done},
		"replaced, not Ready": {pod(owned), listed{pods: pod(owned, successor, starting)},
			"shop/next (not Ready)"},
		"behind its Service":       {pod(), listed{pod(back), endpoint("10.0.0.2", true)}, done},
		"at its old address":       {pod(), listed{pod(back), endpoint("10.0.0.9", true)}, "the Service sql"},
		"not ready in its Service": {pod(), listed{pod(back), endpoint("10.0.0.2", false)}, "the Service sql"},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			api := &listed{pods: test.first}
			saved, err := Find(ctx, api, booted, func(corev1.Pod) bool { return true })
			if err != nil {
				t.Fatal(err)
			}
			*api = test.later
			failed, err := saved.Await(ctx)
			if got := fmt.Sprint(failed, " ", err); !strings.Contains(got, test.want) {
				t.Errorf("%s: got %s, want %s", name, got, test.want)
			}
		})
	}
}

func TestLatest(t *testing.T) {
	const metrics = `# HELP kubeproxy_sync_proxy_rules_last_timestamp_seconds The last time
kubeproxy_sync_proxy_rules_last_timestamp_seconds{ip_family="IPv4"} 1.7000000015e+09
kubeproxy_sync_proxy_rules_last_timestamp_seconds{ip_family="IPv6"} 0
`
	if got := latest(metrics, "last_timestamp_seconds"); got != 1700000001.5 {
		t.Errorf("got %f", got)
	}
}
