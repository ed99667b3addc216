package machine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/containerd"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// files returns kjoin's programs and the settings that they read.
func (f Factory) files(spec Spec) ([]node.File, error) {
	record, err := f.Record.File()
	if err != nil {
		return nil, err
	}
	runtime, err := ContainerdFiles(f.Record, spec)
	if err != nil {
		return nil, err
	}
	own, err := ConfigFile(spec.Config)
	if err != nil {
		return nil, err
	}
	files := slices.Concat(nodefs.Programs(), runtime, []node.File{record, own})
	add := func(name string, data []byte) { files = append(files, node.File{Path: name, Mode: 0o644, Data: data}) }
	var host []byte
	for _, address := range hostAddresses(spec.Site.Host, f.Record.Network) {
		host = fmt.Appendf(host, "%s\t%s\n", address, HostName)
	}
	add(nodefs.HostAddresses, host)
	layout := network.Of(f.Record)
	files = append(files, f.mountLists(spec)...)
	// A control plane talks to its own API server, and the user's name servers do not know the API's name.
	if spec.Bootstrap || spec.mountsOver(resolvConf) {
		add(nodefs.Hosts, fmt.Appendf(nil, "%s\t%s\n", layout.NodeIPs(f.BootstrapSlot)[0], f.Record.Endpoint()))
	}
	query, err := dnsQuery(layout.DNSDomain)
	if err != nil {
		return nil, err
	}
	add(nodefs.DNSQuery, query)
	if f.Record.Config.Networking.DisableDefaultCNI {
		add(nodefs.RulesIPv4, nil)
		return files, nil
	}

	cni, err := layout.CNI(spec.Slot)
	add(nodefs.CNI, cni)
	add(nodefs.Routes, layout.Routes(spec.Slot))
	var api netip.Addr
	if f.hasEarlyRules() {
		api = layout.NodeIPs(f.BootstrapSlot)[0]
	}
	add(nodefs.RulesIPv4, layout.Rules(true, api))
	add(nodefs.RulesIPv6, layout.Rules(false, api))
	return files, err
}

// ContainerdFiles returns a node's files for containerd, for its registries and for the CAs that it trusts.
func ContainerdFiles(record *state.Record, spec Spec) ([]node.File, error) {
	runtime, err := ContainerdOf(record, spec.Site.Host, spec.Image)
	files := []node.File{{Path: nodefs.Containerd, Mode: 0o600, Data: runtime.Config}}
	for _, name := range slices.Sorted(maps.Keys(runtime.HostFiles)) {
		files = append(files, node.File{Path: path.Join(nodefs.RegistryHosts, name), Mode: 0o600, Data: runtime.HostFiles[name]})
	}
	if certificates := record.Config.CACertificates; len(certificates) > 0 {
		files = append(files, node.File{Path: nodefs.CACertificates, Mode: 0o644, Data: []byte(strings.Join(certificates, "\n"))})
	}
	return files, err
}

// ContainerdOf returns the containerd settings of a cluster's nodes that run an image.
// The Record may have no network yet.
func ContainerdOf(record *state.Record, host engine.Info, image state.Image) (containerd.Output, error) {
	cluster, cfg := record.Identity, record.Config
	input := containerd.Input{Cluster: cfg, SandboxImage: image.Pause, Rootless: host.Rootless}
	if cfg.LocalRegistry != nil {
		onHost, onNetwork := network.RegistryHosts(record)
		input.LocalRegistry = &containerd.LocalRegistry{Host: onHost, Endpoint: "http://" + onNetwork}
	}
	if cfg.PullCache != nil {
		unplaced := netip.IPv4Unspecified()
		input.PullCache = &containerd.PullCache{Address: unplaced, Queue: unplaced, ClusterID: cluster.ID, ListedOnly: cfg.PullCache.ListedOnly}
		if layout := network.Of(record); len(layout.Blocks) > 0 {
			input.PullCache.Address, input.PullCache.Queue = layout.PullCache()[0], layout.PullQueue()[0]
		}
	}
	return containerd.Render(input)
}

// dnsQuery returns the packet that the node's await-dns program sends, escaped for printf.
// That program reads the first four bytes of the answer, and bash drops a zero byte. So
// the ID is "kj", and CheckingDisabled is set: it comes back beside the result code.
func dnsQuery(domain string) ([]byte, error) {
	// kubernetes.default would serve as well, but a label of ten letters puts a newline
	// in the packet, which costs the program a further process for each query.
	name, err := dnsmessage.NewName("kube-dns.kube-system.svc." + strings.TrimSuffix(domain, ".") + ".")
	if err != nil {
		return nil, err
	}
	packet, err := (&dnsmessage.Message{
		Header:    dnsmessage.Header{ID: 'k'<<8 | 'j', RecursionDesired: true, CheckingDisabled: true},
		Questions: []dnsmessage.Question{{Name: name, Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}},
	}).Pack()
	var escaped []byte
	for _, b := range packet {
		escaped = fmt.Appendf(escaped, `\x%02x`, b)
	}
	return escaped, err
}

// ConfigFile returns a node's own part of the config, from which a snapshot makes its container again.
// The Record's config lacks the nodes that were added since.
func ConfigFile(settings config.Node) (node.File, error) {
	data, err := json.MarshalIndent(settings, "", "  ")
	return node.File{Path: nodefs.NodeConfig, Mode: 0o600, Data: data}, err
}

// ConfigOf returns a node's ConfigFile. A node of format 1 has none.
func ConfigOf(ctx context.Context, n node.Node) (settings config.Node, err error) {
	data, err := n.ReadFile(ctx, nodefs.NodeConfig)
	if err == nil {
		err = json.Unmarshal(data, &settings)
	}
	return settings, err
}

// ContainerdConfigOf returns containerd's config as a node has it now, or "" if the node has no file of its own.
func ContainerdConfigOf(ctx context.Context, n node.Node, spec Spec) (string, error) {
	if spec.MountsContainerdConfig() {
		return "", nil
	}
	data, err := n.ReadFile(ctx, containerd.ConfigFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(data), err
}
