package kubeadm

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestPatchesAreCheckedAgainstTheNewestFields(t *testing.T) {
	const newest, sysctls = "v1.37.0", "defaultPodSysctls: {net.ipv4.ip_forward: '1'}"
	for _, test := range []struct{ version, patch, want string }{
		{newest, sysctls, "[] <nil>"},
		{between, sysctls, "would ignore defaultPodSysctls: it needs Kubernetes 1.37"},
		{newest, "defaultPodSysctl: {}", "has no such field; did you mean defaultPodSysctls?"},
		{newest, "defaultPodSysctls: []", "defaultPodSysctls: want a mapping, got array"},
		{newest, "tlsCurvePreferences: 29", "tlsCurvePreferences: want a list, got number"},
		{newest, "syncFrequency: soon", `invalid duration "soon"`},
		{newest, "logging: {flushFrequency: 5s}", "[] <nil>"},
		{newest, "logging: {flushFrequency: 5000000000}", "[] <nil>"},
		{newest, "logging: {flushFrequency: true}", `invalid duration "true"`},
		{newest, "logging: {options: {json: {splitStream: true, infoBufferSize: 1Ki}}}", "[] <nil>"},
	} {
		in := bootstrap(test.version)
		in.Cluster.KubeadmConfigPatches = []string{kubelet + test.patch}
		out, err := Render(in)
		if got := fmt.Sprint(out.Warnings, err); !strings.Contains(got, test.want) {
			t.Errorf("%s on %s: got %s, want %s", test.patch, test.version, got, test.want)
		}
	}
}

func TestTheFieldsComeFromTheNewestRelease(t *testing.T) {
	required, err := os.ReadFile("../../hack/fields/go.mod")
	if err != nil {
		t.Fatal(err)
	}
	for _, module := range []string{"k8s.io/kubelet", "k8s.io/kube-proxy"} {
		if want := fmt.Sprintf("%s v0.%d.", module, int(newestRelease)); !strings.Contains(string(required), want) {
			t.Errorf("hack/fields/go.mod lacks %s*; run go get there, then make generate", want)
		}
	}
}
