//go:build linux

package node_test

import (
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	cniResult = `{"ips":[{"address":"10.244.0.5/24"},{"address":"fd00::5/64"}]}`
	podPath   = "/api/v1/namespaces/shop/pods/web"
	patchPod  = "kubelet PATCH " + podPath + "/status?fieldManager=kjoin "
	podStatus = `{"metadata":{"uid":"1-2"},` +
		`"status":{"podIP":"10.244.0.5","podIPs":[{"ip":"10.244.0.5"},{"ip":"fd00::5"}]}}`
)

func webPod() *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "1-2"}}
}

func newReporter(t *testing.T) (*sandbox, *stubAPI) {
	s := newSandbox(t, "files/report-address")
	s.write(policyInUse, "")
	s.standIn("systemd-run", succeeds)
	s.standIn("systemctl", succeeds)
	s.setenv("CNI_CONTAINERID=abc")
	api := newAPI(s).join()
	api.put("pods", webPod())
	return s, api
}

func addPod(s *sandbox, uid string) *process {
	s.setenv("CNI_COMMAND=ADD", "CNI_ARGS=IgnoreUnknown=1;K8S_POD_NAMESPACE=shop;K8S_POD_NAME=web;K8S_POD_UID="+uid)
	return s.startWithInput(`{"prevResult": `+cniResult+`}`, "report-address")
}

func TestReportAddressPatchesThePodBeforeItStarts(t *testing.T) {
	s, api := newReporter(t)
	equal(t, "the result", cniResult+"\n", addPod(s, "1-2").wantExit(0))
	want := corev1.PodStatus{PodIP: "10.244.0.5", PodIPs: []corev1.PodIP{{IP: "10.244.0.5"}, {IP: "fd00::5"}}}
	equal(t, "the status", want, stored[corev1.Pod](api, "pods/shop/web").Status)
	s.await(patchPod + "200")
	s.await("--unit kjoin-address-abc ./" + programs + "report-address keep " + podPath + " " + podStatus)

	s.setenv("CNI_COMMAND=DEL")
	s.run("report-address")
	s.wantEntries("systemctl", "systemctl stop kjoin-address-abc")
}

func TestReportAddressLeavesALaterPodOfTheSameNameAlone(t *testing.T) {
	s, _ := newReporter(t)
	equal(t, "the result", cniResult+"\n", addPod(s, "0-1").wantExit(0))
	s.wantEntries("PATCH", patchPod+"409")
}

func TestReportAddressWithoutTheAPI(t *testing.T) {
	s, api := newReporter(t)
	api.setDown(true)
	equal(t, "a static pod's result", cniResult+"\n", addPod(s, "0123abcd").wantExit(0))
	if result := addPod(s, "1-2").wantExit(1); !strings.Contains(result, `"code": 11`) {
		t.Errorf("got %s, want the CNI error that asks for another try", result)
	}
	must(t, os.Remove(s.path(policyInUse)))
	equal(t, "the result without policies", cniResult+"\n", addPod(s, "1-2").wantExit(0))
	s.wantEntries("", patchPod+"503")
}

func TestReportAddressKeepsTheAddress(t *testing.T) {
	for name, end := range map[string]func(*stubAPI){
		"until the pod is deleted": func(api *stubAPI) { api.delete("pods/shop/web") },
		"until the kubelet reports": func(api *stubAPI) {
			pod := webPod()
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{ContainerID: "containerd://abc"}}
			api.put("pods", pod)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, api := newReporter(t)
			keeper := s.start("report-address", "keep", podPath, podStatus)
			s.await("/api/v1/namespaces/shop/pods?watch=1&pretty=false&fieldSelector=metadata.name=web 200")
			s.await(patchPod + "200")
			api.put("pods", webPod())
			s.await(patchPod + "200")
			equal(t, "the address", "10.244.0.5", stored[corev1.Pod](api, "pods/shop/web").Status.PodIP)
			end(api)
			keeper.wantExit(0)
			s.wantEntries("PATCH", patchPod+"200", patchPod+"200")
		})
	}
}
