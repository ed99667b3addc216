package kube

import (
	"context"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"
)

// newerDNS has fields that no API type knows, and two ports with one merge key, as CoreDNS does.
const newerDNS = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: kube-system, resourceVersion: "7"}
spec:
  later: 1
  template:
    spec:
      containers:
      - name: coredns
        later: 2
        ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP}]
        env: [{name: B, value: old}, {name: A, value: gone}, {name: C, later: 3}]
`

func changeDNS(object runtime.Object) {
	dns, _ := object.(*appsv1.Deployment)
	container := &dns.Spec.Template.Spec.Containers[0]
	container.Env = []corev1.EnvVar{container.Env[2], {Name: "B", Value: "new"}}
}

func checkChangedDNS(t *testing.T, got []byte) {
	t.Helper()
	want, err := yaml.YAMLToJSON([]byte(strings.Replace(newerDNS,
		"{name: B, value: old}, {name: A, value: gone}, {name: C, later: 3}",
		"{name: C, later: 3}, {name: B, value: new}", 1)))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("the Deployment differs (-want +got):\n%s", diff)
	}
}

func TestAnEditKeepsFieldsThatTheTypesDoNotKnow(t *testing.T) {
	answers := script{"GET " + dnsDeployment: {"200 " + newerDNS}, "PATCH " + dnsDeployment: {"200 {}"}}
	serve(t, answers, func(ctx context.Context, c *client, s *server) {
		holds(t, c.EditAddons(ctx, changeDNS), success)
		patch := s.bodies["PATCH "+dnsDeployment]
		holds(t, patch, `"resourceVersion":"7"`)
		stored, _ := yaml.YAMLToJSON([]byte(newerDNS))
		got, err := strategicpatch.StrategicMergePatch(stored, []byte(patch), appsv1.Deployment{})
		holds(t, err, success)
		checkChangedDNS(t, got)
	})
}

func TestCreateKeepsFieldsThatTheTypesDoNotKnow(t *testing.T) {
	const post = "POST /apis/apps/v1/namespaces/kube-system/deployments"
	objects, err := Decode([]byte(newerDNS))
	if err != nil {
		t.Fatal(err)
	}
	changeDNS(objects[0])
	serve(t, script{post: {"201 {}"}}, func(ctx context.Context, c *client, s *server) {
		holds(t, c.Create(ctx, objects), success)
		checkChangedDNS(t, []byte(s.bodies[post]))
	})
}
