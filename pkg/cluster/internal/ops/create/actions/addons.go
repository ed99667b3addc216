package actions

import (
	"context"
	"fmt"
	"strings"
	"text/template"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kjoin/kjoin/images/node"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
)

// Addons returns the objects that a new cluster starts with. kubeadm prints its
// own while the API server starts, and they are adjusted before any pod exists.
func (e *Env) Addons(ctx context.Context) ([]runtime.Object, error) {
	permissions, err := node.Files.ReadFile("manifests/node-reader.yaml")
	if err != nil {
		return nil, err
	}
	objects, err := kube.Decode(permissions)
	if err != nil {
		return nil, err
	}
	for _, addon := range []string{"kube-proxy", "coredns"} {
		if e.skips("addon/" + addon) {
			continue
		}
		manifest, err := e.manifest(ctx, addon)
		if err != nil {
			return nil, err
		}
		printed, err := kube.Decode(manifest)
		if err != nil {
			return nil, fmt.Errorf("kubeadm's manifest of %s: %w", addon, err)
		}
		objects = append(objects, printed...)
	}
	for _, object := range objects {
		e.adjust(object)
	}
	storage, err := e.storage()
	objects = append(objects, storage...)
	if e.Record.Config.LocalRegistry != nil {
		objects = append(objects, e.registryHosting())
	}
	return objects, err
}

func (e *Env) adjust(object runtime.Object) {
	switch object := object.(type) {
	case *appsv1.DaemonSet:
		// As for the kubelet: drop a silent control plane in seconds.
		proxy := &object.Spec.Template.Spec.Containers[0]
		proxy.Env = append(proxy.Env,
			corev1.EnvVar{Name: "HTTP2_READ_IDLE_TIMEOUT_SECONDS", Value: "5"},
			corev1.EnvVar{Name: "HTTP2_PING_TIMEOUT_SECONDS", Value: "5"})
	case *appsv1.Deployment:
		// CoreDNS is ready just after its first probe, and the next would be 10 s later.
		if probe := object.Spec.Template.Spec.Containers[0].ReadinessProbe; probe != nil {
			probe.PeriodSeconds, probe.FailureThreshold = 1, 10
		}
	case *corev1.ConfigMap:
		if corefile, ok := object.Data["Corefile"]; ok && len(e.hostAddresses()) > 0 {
			// A zone of its own leaves the hosts plugin free for the user in the main one.
			corefile += hostName + ":53 {\n    hosts /dev/null {\n"
			for _, address := range e.hostAddresses() {
				corefile += fmt.Sprintf("        %s %s\n", address, hostName)
			}
			object.Data["Corefile"] = corefile + "        reload 0\n    }\n}\n"
		}
	}
}

// storageClass fills in images/node/manifests/storage-class.yaml.
type storageClass struct {
	Class, Name, Config string
	Default             bool
	Image, HelperImage  string
}

func (e *Env) storage() ([]runtime.Object, error) {
	image := e.Source.Image
	if image.Provisioner == "" || image.Helper == "" {
		e.Events.Warnf("the node image holds no local-path provisioner, so the cluster has no StorageClass")
		return nil, nil
	}
	classes := []storageClass{{
		Class: "standard", Name: "local-path", Default: true,
		Config: `{"nodePathMap": [{"node": "DEFAULT_PATH_FOR_NON_LISTED_NODES", "paths": ["/var/local-path-provisioner"]}]}`,
	}}
	// A provisioner of its own, because older ones serve only one kind of class.
	if e.Record.Config.SharedStorage {
		classes = append(classes, storageClass{Class: "shared", Name: "shared-path", Config: fmt.Sprintf(`{"sharedFileSystemPath": %q}`, sharedPath)})
	}
	templates, err := template.ParseFS(node.Files, "manifests/storage*.yaml")
	if err != nil {
		return nil, err
	}
	var manifest strings.Builder
	if err := templates.ExecuteTemplate(&manifest, "storage.yaml", nil); err != nil {
		return nil, err
	}
	for _, class := range classes {
		class.Image, class.HelperImage = image.Provisioner, image.Helper
		manifest.WriteString("---\n")
		if err := templates.ExecuteTemplate(&manifest, "storage-class.yaml", class); err != nil {
			return nil, err
		}
	}
	return kube.Decode([]byte(manifest.String()))
}

// registryHosting is the ConfigMap by which tools such as Tilt find a local registry.
func (e *Env) registryHosting() *corev1.ConfigMap {
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: "local-registry-hosting", Namespace: metav1.NamespacePublic},
		Data: map[string]string{
			"localRegistryHosting.v1": fmt.Sprintf("host: %q\nhostFromClusterNetwork: %q\n", e.registryOnHost(), e.registryOnNetwork()),
		},
	}
}
