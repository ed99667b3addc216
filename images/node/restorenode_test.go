//go:build linux

package node_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	registeredMark = "kjoin.io/registered"
	registration   = `{"name":"one","labels":{"node-role.kubernetes.io/db":""},"annotations":{"socket":"here"},` +
		`"podRanges":["10.244.1.0/24"],"taints":[{"key":"db","effect":"NoSchedule"}]}`
)

func newRestorer(t *testing.T) (*sandbox, *stubAPI) {
	s := newSandbox(t, "files/restore-node")
	s.write("etc/kjoin/registration.json", registration)
	return s, newAPI(s)
}

func putNode(api *stubAPI, name string, annotations map[string]string) {
	api.put("nodes", &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: annotations}})
}

func TestRestoreNodeCompletesAControlPlane(t *testing.T) {
	s, api := newRestorer(t)
	s.write("etc/kubernetes/admin.conf", "")
	restorer := s.start("restore-node", "own")
	api.join()
	s.await("kubelet GET /api/v1/nodes/one 404")
	api.raceNextPatch(`{"spec": {"taints": [{"key": "rival", "effect": "NoExecute"}]}}`)
	putNode(api, "one", nil)
	restorer.wantExit(0)

	s.await("kubectl --kubeconfig ./etc/kubernetes/admin.conf")
	got := stored[corev1.Node](api, "nodes//one")
	equal(t, "the labels", map[string]string{"node-role.kubernetes.io/db": ""}, got.Labels)
	equal(t, "the annotations", map[string]string{"socket": "here", registeredMark: "true"}, got.Annotations)
	equal(t, "the spec", corev1.NodeSpec{
		PodCIDR: "10.244.1.0/24", PodCIDRs: []string{"10.244.1.0/24"},
		Taints: []corev1.Taint{{Key: "db", Effect: "NoSchedule"}, {Key: "rival", Effect: "NoExecute"}},
	}, got.Spec)
}

func TestRestoreNodeLeavesAWorkersLabelsToAControlPlane(t *testing.T) {
	s, api := newRestorer(t)
	putNode(api.join(), "one", nil)
	s.run("restore-node", "own")
	s.await("kubectl --kubeconfig ./etc/kubernetes/kubelet.conf")
	got := stored[corev1.Node](api, "nodes//one")
	equal(t, "the worker's labels", 0, len(got.Labels))
	equal(t, "the worker's annotations", map[string]string{"socket": "here"}, got.Annotations)

	putNode(api, "marked", map[string]string{registeredMark: "true"})
	putNode(api, "stranger", nil)
	s.write("etc/kubernetes/admin.conf", "")
	s.write("etc/kjoin/complete", "")
	s.write("etc/kjoin/cluster.json",
		`{"nodes":[{},{"registration":{"name":"marked","labels":{"a":"b"}}},{"registration":`+registration+`}]}`)
	s.run("restore-node", "workers")
	got = stored[corev1.Node](api, "nodes//one")
	equal(t, "the labels", map[string]string{"node-role.kubernetes.io/db": ""}, got.Labels)
	equal(t, "the mark", "true", got.Annotations[registeredMark])
	equal(t, "the taints", []corev1.Taint{{Key: "db", Effect: "NoSchedule"}}, got.Spec.Taints)
	s.wantEntries("patch node marked")
	s.wantEntries("patch node stranger")
}

func TestRestoreNodeLeavesAMarkedNodeAlone(t *testing.T) {
	s, api := newRestorer(t)
	putNode(api.join(), "one", map[string]string{registeredMark: "true"})
	// This kubeconfig names its CA's file, and the node's own API server is up.
	s.write("ca.crt", string(api.ca))
	s.write("etc/kubernetes/kubelet.conf", "certificate-authority: ca.crt\nserver: https://"+apiHost+":6443\n")
	s.write("etc/kubernetes/manifests/kube-apiserver.yaml", "")
	s.write("dev/tcp/127.0.0.1/6443", "")
	s.run("restore-node", "own")
	s.wantEntries("", "kubelet GET /api/v1/nodes/one 200")
}
