package k0s

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/alessio/shellescape"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodesettings"
	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// Facts implements distro.Kind.
func (Kind) Facts(r distro.Request) (distro.Facts, error) {
	ranges, err := rangesOf(r.Config.Networking)
	if err := cmp.Or(err, checkRequest(r)); err != nil {
		return distro.Facts{}, err
	}
	facts := distro.Facts{Nodes: map[string]distro.NodeFacts{}}
	for _, spec := range r.Nodes {
		in := installation{r, spec, ranges, []string{"<address of " + spec.Name + ">"}}
		documents, err := in.documents()
		if err == nil && spec.Bootstrap {
			err = readCluster(&facts, in)
		}
		if err != nil {
			return facts, err
		}
		labels := nodesettings.Labels(spec.Config)
		if spec.IsControlPlane() {
			// k0s would set this within a minute.
			labels["node-role.kubernetes.io/control-plane"] = "true"
		}
		facts.Nodes[spec.Name] = distro.NodeFacts{ObjectName: spec.Name, Labels: labels, Documents: documents}
	}
	return facts, nil
}

func unsupported(format string, args ...any) error {
	return failure.Errorf(failure.ErrInvalid, "kjoin cannot run k0s with "+format, args...)
}

func checkRequest(r distro.Request) error {
	if r.Tokens.Given != "" {
		return unsupported("a given token, which is kubeadm's; it makes one for each of k0s's roles")
	}
	if r.Host.Rootless {
		return unsupported("a rootless engine")
	}
	for _, spec := range r.Nodes {
		if wanted := r.Config.KubernetesVersion; wanted != "" && !sameMinor(spec.Image.Version, wanted) {
			return failure.WithFix(failure.Errorf(failure.ErrInvalid, "the image of %s has Kubernetes %s, and k0s is for %s", spec.Name, spec.Image.Version, wanted),
				"give no image, or one of k0s's minor version")
		}
	}
	return nil
}

func rangesOf(networking config.Networking) (state.Ranges, error) {
	ranges := state.Ranges{NodeMaskIPv4: 24, NodeMaskIPv6: 64, AllocatesNodeCIDRs: networking.DisableDefaultCNI}
	for _, each := range []struct {
		field, text string
		subnets     *[]netip.Prefix
	}{{"podSubnet", networking.PodSubnet, &ranges.PodSubnets}, {"serviceSubnet", networking.ServiceSubnet, &ranges.ServiceSubnets}} {
		for text := range strings.SplitSeq(each.text, ",") {
			subnet, err := netip.ParsePrefix(text)
			if err != nil {
				return ranges, err
			}
			*each.subnets = append(*each.subnets, subnet)
		}
		switch subnets := *each.subnets; {
		case networking.IPFamily == config.IPv6:
			return ranges, unsupported("networking.ipFamily ipv6; use ipv4 or dual")
		case !subnets[0].Addr().Is4() || networking.IPFamily == config.DualStack && len(subnets) != 2:
			return ranges, unsupported("this networking.%s; for dual-stack, give an IPv4 range and then an IPv6 one", each.field)
		}
	}
	// Like kubeadm, k0s gives DNS the tenth address.
	ranges.ClusterDNS = ranges.ServiceSubnets[0].Addr()
	for range 10 {
		ranges.ClusterDNS = ranges.ClusterDNS.Next()
	}
	return ranges, nil
}

func readCluster(facts *distro.Facts, in installation) error {
	cluster, err := in.clusterConfig()
	if err != nil {
		return err
	}
	if in.Config.K0sBinary == "" {
		facts.Image = officialImage(in.Config)
	}
	facts.Ranges = in.ranges
	facts.Ranges.DNSDomain = cmp.Or(patch.Get[string](cluster, "spec", "network", "clusterDomain"), "cluster.local")
	if len(validation.IsDNS1123Subdomain(facts.Ranges.DNSDomain)) > 0 {
		return failure.Errorf(failure.ErrInvalid, "k0sConfigPatches: spec.network.clusterDomain: %q is not a domain name", facts.Ranges.DNSDomain)
	}
	own := []distro.PrivatePath{
		{Path: program, Holds: "the k0s binary", Writer: true},
		{Path: dataFolder + "/kubelet.conf", Holds: "the kubelet's credentials", Writer: true},
		{Path: "/var/lib/kubelet/pki/kubelet-client-current.pem", Holds: "the kubelet's keys", Writer: true},
		{Path: "/run/k0s/status.sock", Holds: "k0s's sockets", Writer: true},
	}
	facts.Storage = distro.Storage{
		Worker: own, ControlPlane: append(slices.Clip(own), distro.PrivatePath{Path: pkiFolder + "/server.crt", Holds: "a control plane's own certificates", Writer: true}),
		EtcdVolume: dataFolder + "/etcd", EtcdFolders: []string{dataFolder + "/etcd"},
	}
	stored, err := json.Marshal(settings{KubeProxy: !patch.Get[bool](cluster, "spec", "network", "kubeProxy", "disabled")})
	facts.Distribution = state.Distribution{Name: name, Settings: stored}
	return err
}

// installation is what decides how k0s is installed on one node.
type installation struct {
	distro.Request
	spec      machine.Spec
	ranges    state.Ranges
	addresses []string
}

// disabled are the components that kjoin turns off. The first three would pull images, and the
// fourth asks the internet. The API servers publish their own addresses, as they do with kubeadm.
const disabled = "konnectivity-server,metrics-server,coredns,update-prober,endpoint-reconciler,windows-node"

// arguments returns those of `k0s install`.
func (in installation) arguments() ([]string, error) {
	flags := []string{"--node-ip=" + strings.Join(in.addresses, ","), "--provider-id=" + in.ProviderID(in.spec)}
	host := in.spec.Site.Host
	reserved, err := nodesettings.Reserved(in.spec.Config.Resources, host.CPUs, host.Memory)
	if len(reserved) > 0 {
		flags = append(flags, "--system-reserved="+nodesettings.JoinPairs(reserved))
	}
	args := []string{
		roleOf(in.spec.IsControlPlane()), "--cri-socket=remote:unix:///run/containerd/containerd.sock",
		// CSI drivers and kjoin's own programs look for the kubelet's files here.
		"--kubelet-root-dir=/var/lib/kubelet", "--kubelet-extra-args=" + strings.Join(flags, " "),
	}
	if in.spec.IsControlPlane() {
		args = append(args, "--enable-worker", "--config="+configFile, "--disable-components="+disabled)
	}
	if !in.spec.Bootstrap {
		args = append(args, "--token-file="+tokenFile)
	}
	for _, taint := range in.spec.Config.Taints {
		// k0s gives a controller this one, and the API server refuses a taint twice.
		if !in.spec.IsControlPlane() || taint.Key != "node-role.kubernetes.io/control-plane" || taint.Effect != "NoSchedule" {
			args = append(args, fmt.Sprintf("--taints=%s=%s:%s", taint.Key, taint.Value, taint.Effect))
		}
	}
	return args, err
}

// documents returns the node's config file. That of a worker, which gets its settings from the cluster, has only comments.
func (in installation) documents() ([]byte, error) {
	args, err := in.arguments()
	text := fmt.Appendf(nil, "---\n# k0s on %s, Kubernetes %s\n# k0s install %s\n", in.spec.Name, in.spec.Image.Version, shellescape.QuoteCommand(args))
	if err != nil || !in.spec.IsControlPlane() {
		return text, err
	}
	cluster, err := in.clusterConfig()
	if err != nil {
		return nil, err
	}
	document, err := yaml.Marshal(cluster)
	return append(text, document...), err
}
