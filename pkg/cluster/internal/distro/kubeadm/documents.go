package kubeadm

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/patch"
	"github.com/kjoin/kjoin/pkg/kubeadm"
)

// documents are those that decide the settings of one node that exists.
type documents struct {
	// cluster, kubelet and proxy are the bootstrap node's, which the other nodes download. proxy may be nil.
	cluster, kubelet, proxy patch.Object
	// node is the node's own InitConfiguration or JoinConfiguration.
	node   patch.Object
	output kubeadm.Output
}

// inputOf returns the input of a node that exists. No node joins with its token.
func (d driver) inputOf(r distro.Request, spec machine.Spec) kubeadm.Input {
	in := input(r, spec, tokens{discovery: kubeadm.WellKnownToken})
	in.Addresses, in.JoinEndpoint = network.Strings(network.Of(d.record).NodeIPs(spec.Slot)), in.Endpoint
	return in
}

func (d driver) documentsOf(r distro.Request, spec machine.Spec) (docs documents, err error) {
	first := r.Nodes[slices.IndexFunc(r.Nodes, func(other machine.Spec) bool { return other.Bootstrap })]
	// The node's own kubeadm reads them.
	first.Image.Version = spec.Image.Version
	shared, err := kubeadm.Render(d.inputOf(r, first))
	if err != nil {
		return docs, err
	}
	if docs.output, err = kubeadm.Render(d.inputOf(r, spec)); err != nil {
		return docs, err
	}
	for _, text := range documentSeparator.Split(string(shared.Config)+"---\n"+string(docs.output.Config), -1) {
		var document patch.Object
		if err := yaml.Unmarshal([]byte(text), &document, exactNumbers); err != nil {
			return docs, err
		}
		switch document["kind"] {
		case "ClusterConfiguration":
			docs.cluster = document
		case "KubeletConfiguration":
			docs.kubelet = document
		case "KubeProxyConfiguration":
			docs.proxy = document
		default:
			docs.node = document
		}
	}
	return docs, nil
}

func exactNumbers(decoder *json.Decoder) *json.Decoder {
	decoder.UseNumber()
	return decoder
}

// flag is one of extraArgs.
type flag struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// flagsAt reads extraArgs, which are a map in v1beta3 and a list in v1beta4.
func flagsAt(document patch.Object, path ...string) (flags []flag) {
	byName := patch.Get[patch.Object](document, path...)
	for _, name := range patch.Keys(byName) {
		flags = append(flags, flag{name, patch.Get[string](byName, name)})
	}
	for _, item := range patch.Get[patch.List](document, path...) {
		named, _ := item.(patch.Object)
		flags = append(flags, flag{patch.Get[string](named, "name"), patch.Get[string](named, "value")})
	}
	return flags
}

var kubeletFlags = []string{"nodeRegistration", "kubeletExtraArgs"}

// The kubelet reads these flags only when it registers its node.
const labelsFlag, taintsFlag = "node-labels", "register-with-taints"

func (docs documents) kubeletFlag(name string) (value string, found bool) {
	for _, each := range flagsAt(docs.node, kubeletFlags...) {
		if each.Name == name {
			value, found = each.Value, true
		}
	}
	return value, found
}

// workerTaints returns the value that `kubeadm join` gives taintsFlag.
func (docs documents) workerTaints() (string, error) {
	taints, err := patch.Convert[[]corev1.Taint](patch.Get[patch.Value](docs.node, "nodeRegistration", "taints"))
	var texts []string
	for _, taint := range taints {
		texts = append(texts, taint.ToString())
	}
	return strings.Join(texts, ","), err
}

// forInit returns a config with which the phases of `kubeadm init` write the files that the node's join would.
func (docs documents) forInit(spec machine.Spec, address netip.Addr) ([]byte, error) {
	init := patch.Object{"apiVersion": docs.node["apiVersion"], "kind": "InitConfiguration"}
	for _, field := range []string{"nodeRegistration", "patches"} {
		if value := docs.node[field]; value != nil {
			init[field] = value
		}
	}
	init["localAPIEndpoint"] = cmp.Or(docs.node["localAPIEndpoint"], patch.Get[patch.Value](docs.node, "controlPlane", "localAPIEndpoint"))
	if !spec.IsControlPlane() {
		init["localAPIEndpoint"] = patch.Object{"advertiseAddress": address.String()}
		if err := docs.addTaintsFlag(init); err != nil {
			return nil, err
		}
	}
	var config []byte
	for _, document := range []patch.Object{docs.cluster, init, docs.kubelet} {
		text, err := yaml.Marshal(document)
		if err != nil {
			return nil, err
		}
		config = slices.Concat(config, []byte("---\n"), text)
	}
	return config, nil
}

func (docs documents) addTaintsFlag(init patch.Object) error {
	taints, err := docs.workerTaints()
	if _, patched := docs.kubeletFlag(taintsFlag); patched || taints == "" {
		return err
	}
	if byName := patch.Get[patch.Object](init, kubeletFlags...); byName != nil {
		byName[taintsFlag] = taints
		return nil
	}
	patch.Set(init, append(patch.Get[patch.List](init, kubeletFlags...), flag{taintsFlag, taints}), kubeletFlags...)
	return nil
}
