package kubeadm

import (
	"encoding/json"
	"fmt"
	"net"
	"path"
	"slices"
	"strconv"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/kubeadm"
)

// initKeys is how many RSA keys the first control plane gets.
const initKeys = 5

// input returns a node's kubeadm input, all but the addresses.
func input(r distro.Request, spec machine.Spec, tokens tokens) kubeadm.Input {
	host := spec.Site.Host
	// The host's kubeconfig has one of these when the API is published on every address.
	names := []string{"127.0.0.1", "::1"}
	if r.Cluster.KindLabels {
		// The internal kubeconfig has this one, once there are several control planes.
		names = append(names, r.Cluster.NameOf(state.Balancer))
	}
	return kubeadm.Input{
		Cluster: r.Config, Node: spec.Config, NodeName: spec.Name, Version: spec.Image.Version, Bootstrap: spec.Bootstrap,
		Endpoint: net.JoinHostPort(r.Cluster.Endpoint(), strconv.Itoa(network.APIPort)),
		Token:    tokens.discovery, LoginToken: tokens.login, TokenTTL: r.TokenTTL(), Timeout: r.Wait,
		ExtraSANs:  names,
		ProviderID: r.ProviderID(spec),
		Host:       kubeadm.Host{CPUs: host.CPUs, Memory: host.Memory, CgroupV1: r.Host.CgroupV1, Rootless: r.Host.Rootless},
	}
}

// Facts implements distro.Kind.
func (Kind) Facts(r distro.Request) (distro.Facts, error) {
	if err := checkToken(r.Tokens.Given); err != nil {
		return distro.Facts{}, err
	}
	facts, registered := distro.Facts{Nodes: map[string]distro.NodeFacts{}}, map[string]string{}
	for _, spec := range r.Nodes {
		in := input(r, spec, tokensOf(r).hidden())
		in.Addresses, in.CAHash = []string{"<address of " + spec.Name + ">"}, "<hash of the CA>"
		in.JoinEndpoint = fmt.Sprintf("<address of %s>:%d", r.Cluster.NameOf(state.ControlPlane), network.APIPort)
		out, err := kubeadm.Render(in)
		if err == nil && spec.Bootstrap {
			err = readCluster(&facts, out.Facts)
		}
		if err != nil {
			return facts, err
		}
		if out.DraftConfig != nil {
			facts.Keys = initKeys
		}
		if other, taken := registered[out.RegisteredName]; taken {
			return facts, failure.WithFix(failure.Errorf(failure.ErrInvalid, "a patch would register both %s and %s as the node %s", other, spec.Name, out.RegisteredName),
				"set a node's name in the kubeadmConfigPatches of that node alone")
		}
		registered[out.RegisteredName] = spec.Name
		facts.Nodes[spec.Name] = distro.NodeFacts{
			ObjectName: out.RegisteredName, Labels: out.APILabels,
			Marks: kube.Registration{Labels: out.Marks.Labels, Annotations: out.Marks.Annotations,
				Taints: out.Marks.Taints},
			Documents: fmt.Appendf(nil, "---\n# kubeadm documents of %s, Kubernetes %s\n%s", spec.Name, spec.Image.Version, out.Config),
		}
		for _, warning := range out.Warnings {
			if !slices.Contains(facts.Warnings, warning) {
				facts.Warnings = append(facts.Warnings, warning)
			}
		}
	}
	return facts, nil
}

func readCluster(f *distro.Facts, from kubeadm.Facts) error {
	f.Ranges = state.Ranges{
		PodSubnets: from.PodSubnets, ServiceSubnets: from.ServiceSubnets, NodeMaskIPv4: from.NodeMaskIPv4, NodeMaskIPv6: from.NodeMaskIPv6,
		DNSDomain: from.DNSDomain, ClusterDNS: from.ClusterDNS, AllocatesNodeCIDRs: from.AllocatesNodeCIDRs,
	}
	f.Storage = storage(from)
	stored, err := json.Marshal(settings{from.SkipPhases, from.ExternalEtcd, from.CertificatesDir, from.CustomSigning, from.ServingCertificate})
	f.Distribution = state.Distribution{Name: name, Settings: stored}
	return err
}

func storage(from kubeadm.Facts) distro.Storage {
	private := func(controlPlane bool) []distro.PrivatePath {
		return []distro.PrivatePath{
			{Path: "/var/lib/kubelet/pki/kubelet.key", Holds: "the kubelet's keys", Writer: true},
			{Path: "/var/lib/kubelet/kubeadm-flags.env", Holds: "the kubelet's flags", Writer: true},
			// A worker would run what a control plane writes here.
			{Path: "/etc/kubernetes/manifests/kube-apiserver.yaml", Holds: "the control plane's static pods", Writer: controlPlane},
		}
	}
	s := distro.Storage{Worker: private(false), ControlPlane: private(true), EtcdVolume: from.EtcdVolume, EtcdFolders: from.EtcdFolders}
	for _, name := range []string{"apiserver.crt", "etcd/peer.crt"} {
		s.ControlPlane = append(s.ControlPlane, distro.PrivatePath{Path: path.Join(from.CertificatesDir, name), Holds: "a control plane's own certificates", Writer: true})
	}
	return s
}

// mayHaveObjects reports whether a new cluster's etcd may hold the objects of an earlier one.
func mayHaveObjects(s distro.Storage, bootstrap machine.Spec) bool {
	if len(s.EtcdFolders) == 0 {
		return true
	}
	onHost, _ := bootstrap.WritableMounts().Locate(path.Join(s.EtcdFolders[0], "member"))
	return onHost != ""
}
