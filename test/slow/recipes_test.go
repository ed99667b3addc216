//go:build e2e

package slow

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// TestRecipes runs each recipe as the page has it, and checks what the page promises.
func TestRecipes(t *testing.T) {
	r, name := newReader(t, "docs/recipes.md", filepath.Dir(harness.Binary(t)))
	r.Run(t, "create", "cluster", "--workers", "1")
	c := r.Open(t, name)
	recipe := func(title string, check func(t *testing.T, title string)) {
		harness.Stage(t, title, func(t *testing.T) { check(t, title) })
	}

	recipe("Open an app in the browser", func(t *testing.T, title string) {
		free, port := listen(t, "127.0.0.1")
		harness.Check(t, free.Close())
		r.rename("8080", port)
		r.next(t, title)
		harness.Contains(t, r.shell(t, "curl -fsS --noproxy '*' http://localhost:"+port), "web-")
	})
	var host string
	recipe("Reach a service on the host", func(t *testing.T, title string) {
		r.next(t, title)
		host = strings.Fields(r.next(t, title))[0]
		_, port, err := net.SplitHostPort(serveOn(t, host, nil, greet))
		harness.Check(t, err)
		harness.Equal(t, "the page", c.Run(t, harness.Pod{Script: "fetch http://db:" + port}), "hello")
	})
	recipe("Serve a webhook from the host", func(t *testing.T, title string) {
		listener, port := listen(t, host)
		r.rename("9443", port)
		r.next(t, title)
		certificate, key := filepath.Join(r.Dir, "tls.crt"), filepath.Join(r.Dir, "tls.key")
		go func() { _ = http.ServeTLS(listener, http.HandlerFunc(deny), certificate, key) }()
		r.eventually(t, "kubectl create configmap any --dry-run=server 2>&1", "denied on the host")
		r.shell(t, "kubectl delete validatingwebhookconfiguration mine")
	})
	recipe("Reset between tests", func(t *testing.T, title string) {
		r.writeScript(t, "install-everything.sh", "kubectl create configmap installed")
		r.writeScript(t, "test-one.sh", "kubectl delete configmap installed; kubectl create configmap taken")
		r.writeScript(t, "test-two.sh", "kubectl get configmap installed; kubectl create configmap taken")
		r.next(t, title)
	})
	recipe("Test a partition", func(t *testing.T, title string) {
		r.next(t, title)
		c.AssertDNS(t, "worker")
	})
	recipe("Lose a zone", func(t *testing.T, title string) {
		r.next(t, title)
		c.AssertNodes(t, "control-plane", "worker", "worker2", "worker3")
	})
	recipe("Schedule on a thousand GPU nodes", func(t *testing.T, title string) {
		r.next(t, title)
		r.eventually(t, "kubectl get deployment train", "500/500")
	})
	r.Run(t, "delete", "cluster")

	recipe("Run a new build of your app", func(t *testing.T, title string) { checkNewBuild(t, r, title) })

	recipe("Test an upgrade", func(t *testing.T, title string) {
		r.rename("old", r.Reserve(t, "old"))
		r.writeScript(t, "install-my-operator.sh", "kubectl create configmap installed")
		r.next(t, title)
		versions := r.shell(t, "kubectl get configmap installed; kubectl get nodes")
		harness.Equal(t, "upgraded nodes", strings.Count(versions, "v1.34."), 3)
	})
	recipe("Let one cluster manage another", func(t *testing.T, title string) { checkHub(t, r, title) })
	recipe("Use Tilt or ko", func(t *testing.T, title string) {
		dev := r.Reserve(t, "dev")
		r.rename("--name dev", "--name "+dev)
		// test/clients runs the two tools.
		r.next(t, title, "tilt", "KO_DOCKER_REPO")
		harness.Equal(t, "the context", r.shell(t, "kubectl config current-context"), "kind-"+dev)
	})
	recipe("Free the disk", func(t *testing.T, title string) {
		// TestFurtherEngines prunes an engine of its own.
		harness.Contains(t, r.next(t, title, "kjoin prune\n"), "node image")
	})
}

func checkNewBuild(t *testing.T, r *reader, title string) {
	image := harness.AppImage(t, "echo", "first", ";", "serve", "8080")
	example := filepath.Join(harness.Root(), "examples", "app")
	r.shell(t, fmt.Sprintf("cp '%s'/*.yaml . && sed -i.old 's|app:dev|%s|' cluster.yaml deploy.yaml", example, image))
	r.Run(t, "create", "cluster", "--config", "cluster.yaml")
	defer r.Run(t, "delete", "cluster")
	first := harness.Docker(t, "image", "inspect", "--format", "{{.Id}}", image)
	defer harness.TryDocker("rmi", first)
	harness.Docker(t, "tag", harness.AppImage(t, "echo", "second", ";", "serve", "8080"), image)
	r.next(t, title)
	harness.Equal(t, "the app's log", r.shell(t, "kubectl logs deployment/app"), "second")
}

func checkHub(t *testing.T, r *reader, title string) {
	hub, member := r.Reserve(t, "hub"), r.Reserve(t, "member")
	r.rename("hub", hub)
	r.rename("member", member)
	r.next(t, title)
	pod := r.Open(t, hub).Launch(t, harness.Pod{Script: "sleep"})
	// The probe has no kubectl, so the node's runs with the pod's network and resolver.
	const asPod = `kubectl get secret %s -o jsonpath={.data.kubeconfig} | base64 -d >/tmp/member
		pid=$(crictl inspect -o go-template --template '{{.info.pid}}' "$(crictl ps -q --label io.kubernetes.pod.name=%s)")
		cp /proc/$pid/root/etc/resolv.conf /tmp/resolv.conf
		nsenter --net -t $pid unshare --mount sh -c \
		  'mount --bind /tmp/resolv.conf /etc/resolv.conf && kubectl --kubeconfig /tmp/member get nodes'`
	nodes := r.Open(t, hub).OnNode(t, "control-plane", fmt.Sprintf(asPod, member, pod.Name))
	harness.Contains(t, nodes, member+"-control-plane")
}

func (r *reader) writeScript(t *testing.T, name, commands string) {
	r.shell(t, "chmod +x '"+r.WriteFile(t, name, "#!/bin/sh -e\n"+commands+"\n")+"'")
}

// eventually runs a script until its output has a text.
func (r *reader) eventually(t *testing.T, script, want string) {
	t.Helper()
	harness.Eventually(t, harness.Patience, func() error {
		if output := r.bash().Try(t, "-c", "sleep 1; "+script).Stdout; !strings.Contains(output, want) {
			return fmt.Errorf("%q is missing from: %s", want, output)
		}
		return nil
	})
}

func listen(t *testing.T, address string) (listener net.Listener, port string) {
	listener, err := net.Listen("tcp", net.JoinHostPort(address, "0"))
	harness.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener, strconv.Itoa(int(netip.MustParseAddrPort(listener.Addr().String()).Port()))
}

func greet(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("hello")) }

func deny(w http.ResponseWriter, request *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(request.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	review.Response = &admissionv1.AdmissionResponse{
		UID: review.Request.UID, Result: &metav1.Status{Message: "denied on the host"},
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}
