package apply

import (
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// parse reads one object named a in the namespace n, given as "APIVERSION KIND" and its further fields.
func parse(t *testing.T, kind, fields string) manifest.Object {
	t.Helper()
	version, kind, _ := strings.Cut(kind, " ")
	text := "apiVersion: " + version + "\nkind: " + kind + "\nmetadata: {name: a, namespace: ns}\n" + fields
	objects, err := manifest.Parse("m.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects[0]
}

func TestReadiness(t *testing.T) {
	const gatewayAPI, toOwn = "gateway.networking.k8s.io/v1 ", "spec: {parentRefs: [{name: a}]}\n"
	client := &Client{IngressClasses: []string{"own"}, GatewayClasses: []string{"own"}}
	client.known = []manifest.Object{parse(t, gatewayAPI+"Gateway", "spec: {gatewayClassName: own}")}
	for _, c := range []struct{ kind, fields, want string }{
		{"apps/v1 Deployment", "spec: {replicas: 2}\nstatus: {replicas: 2, updatedReplicas: 2}", "0 of its 2 pods are available"},
		{"apps/v1 Deployment", "spec: {replicas: 2}\nstatus: {replicas: 2, updatedReplicas: 2, availableReplicas: 2}", ""},
		{"apps/v1 Deployment", "spec: {replicas: 2}\nstatus: {replicas: 3, updatedReplicas: 2, availableReplicas: 2}",
			"1 of its pods are not updated"},
		{"apps/v1 StatefulSet", "spec: {replicas: 2}\nstatus: {updatedReplicas: 1, availableReplicas: 2}",
			"1 of its pods are not updated"},
		{"apps/v1 StatefulSet", "spec: {replicas: 1, updateStrategy: {type: OnDelete}}\nstatus: {availableReplicas: 1}", ""},
		{"apps/v1 DaemonSet", "status: {desiredNumberScheduled: 2, numberAvailable: 1}", "1 of its 2 pods are available"},
		{"a.test/v1 Thing", "status: {conditions: [{type: Stalled, status: 'True', message: why}]}", "error: why"},
		{"apps/v1 Deployment", "spec: {replicas: 2, paused: true}", ""},
		{"batch/v1 Job", "status: {startTime: '2026-01-01T00:00:00Z'}", "it is not Complete"},
		{"batch/v1 Job", "status: {conditions: [{type: Failed, status: 'True', message: why}]}", "error: it has failed: why"},
		{"v1 Pod", "status: {phase: Succeeded}", ""},
		{"v1 Pod", "status: {phase: Failed}", "error: it has failed"},
		{"apiregistration.k8s.io/v1 APIService", "", "it is not Available"},
		{"apiextensions.k8s.io/v1 CustomResourceDefinition",
			"status: {conditions: [{type: NamesAccepted, status: 'False', message: taken}]}", "error: taken"},
		{"a.test/v1 Thing", "", ""},
		{"a.test/v1 Thing", "status: {conditions: odd}", ""},
		{"a.test/v1 Thing", "status: {conditions: [{type: Ready, status: 'False', message: why}]}", "why"},
		{"networking.k8s.io/v1 Ingress", "spec: {ingressClassName: own}", "its controller has not taken it"},
		{"networking.k8s.io/v1 Ingress", "spec: {ingressClassName: other}", ""},
		{gatewayAPI + "Gateway", "spec: {gatewayClassName: own}", "it is not Programmed"},
		{gatewayAPI + "HTTPRoute", toOwn, "its Gateway has not taken it"},
		{gatewayAPI + "HTTPRoute", toOwn + "status: {parents: [{conditions: [{type: Accepted, status: 'True'}]}]}",
			"it is not ResolvedRefs"},
		{gatewayAPI + "HTTPRoute", "spec: {parentRefs: [{name: other}]}", ""},
	} {
		got, err := client.whyNotReady(t.Context(), parse(t, c.kind, c.fields))
		if err != nil {
			got = "error: " + err.Error()
		}
		if got != c.want {
			t.Errorf("%s with %s: got %q, want %q", c.kind, c.fields, got, c.want)
		}
	}
}
