package create_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/config"
)

// created returns an object of the cluster "demo", or ends the test.
func created[T runtime.Object](t *testing.T, w *fake.World, kind, namespace, name string) T {
	t.Helper()
	object, ok := w.Object("demo-control-plane", kind, namespace, name).(T)
	if !ok {
		t.Fatalf("the %s %s was not created", kind, name)
	}
	return object
}

func TestAddonsAreCreatedAndAdjusted(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		// An engine on another machine is no desktop's, whatever system runs this test.
		w.Backend.Host.Host = "ssh://engine.invalid"
		cfg := fake.Config("demo", 1, 0)
		cfg.Networking.Subnet = "192.0.2.0/24"
		w.MustMake(cfg)

		proxy := created[*appsv1.DaemonSet](t, w, "DaemonSet", "kube-system", "kube-proxy").Spec.Template.Spec.Containers[0]
		want := []corev1.EnvVar{{Name: "NODE_NAME"}, {Name: "HTTP2_READ_IDLE_TIMEOUT_SECONDS", Value: "5"}, {Name: "HTTP2_PING_TIMEOUT_SECONDS", Value: "5"}}
		if diff := cmp.Diff(want, proxy.Env); diff != "" {
			t.Errorf("kube-proxy's variables (-want +got):\n%s", diff)
		}
		dns := created[*appsv1.Deployment](t, w, "Deployment", "kube-system", "coredns").Spec.Template.Spec.Containers[0]
		if probe := dns.ReadinessProbe; probe.PeriodSeconds != 1 || probe.FailureThreshold != 10 {
			t.Errorf("CoreDNS has the probe %v", probe)
		}
		corefile := created[*corev1.ConfigMap](t, w, "ConfigMap", "kube-system", "coredns").Data["Corefile"]
		if corefile != ".:53 {\n}\n" {
			t.Errorf("the Corefile is not kubeadm's:\n%s", corefile)
		}
		outer := created[*corev1.ConfigMap](t, w, "ConfigMap", "kube-system", "kjoin-coredns").Data["Corefile"]
		if dns.Args[1] != dns.VolumeMounts[1].MountPath+"/Corefile" || !strings.Contains(outer, "hosts "+dns.VolumeMounts[0].MountPath+" {") {
			t.Errorf("CoreDNS has the arguments %q, and the outer Corefile:\n%s", dns.Args, outer)
		}
		if hosts, err := w.ReadFile(t.Context(), "demo-control-plane", dns.VolumeMounts[0].MountPath); string(hosts) != "192.0.2.1\thost.docker.internal\n" {
			t.Errorf("CoreDNS serves the hosts %q, with the error %v", hosts, err)
		}
		created[*rbacv1.RoleBinding](t, w, "RoleBinding", "kube-system", "kjoin:add-on-config")
		w.WantOrder("API.Create", "API.WhyNoDNS", "await-dns")
	})
}

func TestStorageClassesAndTheRegistrysConfigMap(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("demo", 1, 0)
		w.MustMake(cfg)
		created[*storagev1.StorageClass](t, w, "StorageClass", "", "standard")
		if w.Object("demo-control-plane", "StorageClass", "", "shared") != nil || w.Object("demo-control-plane", "ConfigMap", "kube-public", "local-registry-hosting") != nil {
			t.Error("a plain cluster has the objects of shared storage or of a registry")
		}
		deleteCluster(t, w, "demo")

		cfg.SharedStorage, cfg.LocalRegistry = true, &config.LocalRegistry{}
		w.MustMake(cfg)
		for name, want := range map[string]string{"standard": "true", "shared": "false"} {
			if got := created[*storagev1.StorageClass](t, w, "StorageClass", "", name).Annotations["storageclass.kubernetes.io/is-default-class"]; got != want {
				t.Errorf("is-default-class of %s is %q", name, got)
			}
		}
		for _, name := range []string{"local-path-provisioner", "shared-path-provisioner"} {
			if image := created[*appsv1.Deployment](t, w, "Deployment", "local-path-storage", name).Spec.Template.Spec.Containers[0].Image; image != "provisioner:1" {
				t.Errorf("%s runs %q, which the node image does not hold", name, image)
			}
		}
		hosting := created[*corev1.ConfigMap](t, w, "ConfigMap", "kube-public", "local-registry-hosting").Data["localRegistryHosting.v1"]
		if want := fmt.Sprintf("host: \"localhost:%d\"\nhostFromClusterNetwork: \"demo-registry:5000\"\n", w.Spec("demo-registry").Ports[0].HostPort); hosting != want {
			t.Errorf("the registry is announced as %q, want %q", hosting, want)
		}
	})
}

func TestNoWaitForDNSThatCannotCome(t *testing.T) {
	for why, change := range map[string]func(*config.Cluster){
		"there is no kube-proxy": func(cfg *config.Cluster) { cfg.Networking.KubeProxyMode = config.NoProxy },
		"there is no CoreDNS": func(cfg *config.Cluster) {
			cfg.KubeadmConfigPatches = []string{"kind: InitConfiguration\nskipPhases: [addon/coredns]"}
		},
		// Without a network plugin, no node becomes Ready either.
		"the default CNI is disabled": func(cfg *config.Cluster) { cfg.Networking.DisableDefaultCNI = true },
	} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			cfg := fake.Config("demo", 1, 1)
			change(cfg)
			w.MustMake(cfg)
			if notices := w.Messages(event.Notice); !strings.Contains(notices, why) || len(w.Calls("await-dns")) > 0 {
				t.Errorf("%s: the notices are %q, and the waits %q", why, notices, w.Calls("await-dns"))
			}
			for _, node := range []string{"demo-control-plane", "demo-worker"} {
				if !slices.ContainsFunc(w.History(), func(call fake.Call) bool { return call.Op == fake.Step && call.Has(node, "ready") }) {
					t.Errorf("%s: there was no wait for a heartbeat of %s", why, node)
				}
			}
		})
	}
}
