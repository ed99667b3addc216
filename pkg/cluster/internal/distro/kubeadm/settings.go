package kubeadm

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// The programs of a node, and the ConfigMaps in which kubeadm keeps the settings for later joins and upgrades.
const (
	etcdProgram       = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
	kubelet           = "kubelet"

	clusterConfigMap = "kubeadm-config"
	kubeletConfigMap = "kubelet-config"
)

// Settings implements distro.Reconfigurer.
func (d driver) Settings(r distro.Request) (distro.Settings, error) {
	settings := distro.Settings{Fixed: map[string]string{}, Nodes: map[string]distro.NodeSettings{}}
	for _, spec := range r.Nodes {
		docs, err := d.documentsOf(r, spec)
		if err != nil {
			return settings, err
		}
		if settings.Nodes[spec.Name], err = d.nodeSettings(docs, spec); err != nil {
			return settings, err
		}
		docs.addFixedOfNode(settings.Fixed, spec.Name)
		if spec.Bootstrap {
			docs.addFixedOfCluster(settings.Fixed)
			settings.Shared = map[string]string{
				clusterConfigMap: distro.Text(docs.cluster), kubeletConfigMap: distro.Text(docs.kubelet),
			}
		}
		if spec.Bootstrap && d.HasKubeProxy() {
			settings.Shared[distro.KubeProxy] = distro.Text(docs.proxy)
		}
	}
	return settings, nil
}

func (d driver) nodeSettings(docs documents, spec machine.Spec) (distro.NodeSettings, error) {
	patches := docs.node["patches"]
	flags := slices.DeleteFunc(flagsAt(docs.node, kubeletFlags...), func(f flag) bool {
		return f.Name == labelsFlag || f.Name == taintsFlag
	})
	slices.SortStableFunc(flags, func(a, b flag) int { return strings.Compare(a.Name, b.Name) })
	settings := distro.NodeSettings{
		Programs: map[string]string{kubelet: distro.Text(docs.kubelet, flags, patches)}, Labels: map[string]string{},
	}
	if spec.IsControlPlane() {
		for program, field := range map[string]string{
			etcdProgram: "etcd", apiServer: "apiServer", controllerManager: "controllerManager", scheduler: "scheduler",
		} {
			settings.Programs[program] = distro.Text(docs.cluster[field], patches)
		}
	}
	if !d.HasLocalEtcd() {
		delete(settings.Programs, etcdProgram)
	}

	labels, _ := docs.kubeletFlag(labelsFlag)
	for _, pair := range items(labels) {
		key, value, _ := strings.Cut(pair, "=")
		settings.Labels[key] = value
	}
	var err error
	taints, patched := docs.kubeletFlag(taintsFlag)
	if !patched && !spec.IsControlPlane() {
		taints, err = docs.workerTaints()
	}
	for _, text := range items(taints) {
		pair, effect, _ := strings.Cut(text, ":")
		key, value, _ := strings.Cut(pair, "=")
		settings.Taints = append(settings.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	return settings, err
}

func items(list string) []string {
	return strings.FieldsFunc(list, func(c rune) bool { return c == ',' })
}

// addFixed adds each field of an object but some that may change.
func addFixed(fixed map[string]string, prefix string, object patch.Object, changeable ...string) {
	for field, value := range object {
		if !slices.Contains(changeable, field) {
			fixed[prefix+"."+field] = distro.Text(value)
		}
	}
}

func (docs documents) addFixedOfCluster(fixed map[string]string) {
	const cluster = "ClusterConfiguration"
	addFixed(fixed, cluster, docs.cluster, "apiServer", "controllerManager", "scheduler", "etcd")
	addFixed(fixed, cluster+".etcd", patch.Get[patch.Object](docs.cluster, "etcd"), "local")
	addFixed(fixed, cluster+".etcd.local", patch.Get[patch.Object](docs.cluster, "etcd", "local"), "extraArgs", "extraEnvs")
	// With another value of one of these, the programs would start and then miss the cluster's data or addresses.
	for _, program := range []string{"apiServer", "controllerManager"} {
		for _, f := range flagsAt(docs.cluster, program, "extraArgs") {
			if slices.Contains([]string{"etcd-prefix", "etcd-servers", "advertise-address", "service-cluster-ip-range", "cluster-cidr"}, f.Name) {
				fixed[cluster+"."+program+".extraArgs."+f.Name] = f.Value
			}
		}
	}
	for _, field := range []string{"cgroupDriver", "cgroupRoot"} {
		fixed["KubeletConfiguration."+field] = distro.Text(docs.kubelet[field])
	}
	for _, field := range []string{"mode", "clusterCIDR"} {
		fixed["KubeProxyConfiguration."+field] = distro.Text(docs.proxy[field])
	}
}

func (docs documents) addFixedOfNode(fixed map[string]string, name string) {
	prefix := fmt.Sprintf("%s's %s", name, docs.node["kind"])
	// All but the first two matter only while the node joins.
	addFixed(fixed, prefix, docs.node, "nodeRegistration", "patches", "timeouts", "bootstrapTokens", "discovery")
	addFixed(fixed, prefix+".nodeRegistration", patch.Get[patch.Object](docs.node, "nodeRegistration"),
		"kubeletExtraArgs", "taints", "ignorePreflightErrors", "imagePullPolicy", "imagePullSerial")
	for _, flag := range []string{"node-ip", "provider-id", "root-dir"} {
		fixed[prefix+".nodeRegistration.kubeletExtraArgs."+flag], _ = docs.kubeletFlag(flag)
	}
}
