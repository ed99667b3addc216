package state

import (
	"encoding/json"
	"net/netip"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/config"
)

// The types in this file are stored. A field may be added, but any other change
// needs a new Format and a migration.

// Record is what is known of a cluster beyond its labels.
type Record struct {
	Format int `json:"format"`
	// Revision counts the changes since the cluster was created.
	Revision int `json:"revision"`
	Identity
	// Config is resolved, and its registry port is the one that was picked.
	Config *config.Cluster `json:"config"`
	// Images has the image of each of Config's nodes.
	Images []Image `json:"images"`
	// Nodes are those that the cluster should have now.
	Nodes        []Node       `json:"nodes"`
	Network      Network      `json:"network"`
	Ranges       Ranges       `json:"ranges"`
	Distribution Distribution `json:"distribution"`
	Proxy        Proxy        `json:"proxy,omitzero"`
	// PasswordVariables says where the passwords in Config came from.
	PasswordVariables PasswordVariables `json:"passwordVariables,omitempty"`
	// EarlierProxies are the URLs with logins that a clone's origins had. Its data may still hold them.
	EarlierProxies []string `json:"earlierProxies,omitempty"`
	// ClonedFrom is when the snapshot was taken that the cluster was created from, if that is known.
	ClonedFrom time.Time `json:"clonedFrom,omitzero"`
	// Ports are those that are published now. Config has none of them.
	Ports []Port `json:"ports,omitempty"`
	// Peers are the clusters that it is connected to now. Config names none of them.
	Peers []Peer `json:"peers,omitempty"`
	// AddonImages are the images of Config's add-ons, which the control planes have.
	AddonImages []string `json:"addonImages,omitempty"`
	// StackImages are those of Config's images, as they were loaded.
	StackImages []StackImage `json:"stackImages,omitempty"`
	// RegistryPortPicked says that kjoin chose the port of Config's local registry.
	RegistryPortPicked bool `json:"registryPortPicked,omitempty"`
	// StackRevision counts the applies that have changed the stack's objects.
	StackRevision int `json:"stackRevision,omitempty"`
	// Unfinished is what an apply has begun. Config is still the earlier one.
	Unfinished Work `json:"unfinished,omitzero"`
	// BalancerPorts are where the load balancer publishes the API. They are stored in its container.
	BalancerPorts []engine.Port `json:"-"`
}

// Node is one node of a Record.
type Node struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	Slot int    `json:"slot"`
	// Version is that of its Kubernetes, if that is not its base's.
	Version string `json:"version,omitempty"`
	// Engine is its Docker context, in a spread cluster.
	Engine string `json:"engine,omitempty"`
	// Registration is set for a worker with labels that its kubelet may not set. The control planes'
	// program restore-node reads it.
	Registration *kube.Registration `json:"registration,omitempty"`
}

// Image is a base that nodes run. In format 1 it has neither an ID nor a Store.
type Image struct {
	// Ref is the name that it was found under, which may move to another image.
	Ref string `json:"ref"`
	// ID is the engine's digest of it.
	ID string `json:"id,omitempty"`
	// Store is the name of the volume with its unpacked container images.
	Store string `json:"store,omitempty"`
	// Version is that of Kubernetes.
	Version string `json:"version"`
	// The names under which it holds these container images.
	Pause       string `json:"pause"`
	Provisioner string `json:"provisioner"`
	Helper      string `json:"helper"`
}

// StackImage is one entry of a config's images.
type StackImage struct {
	Source string `json:"source"`
	// Digest changes with the content.
	Digest string `json:"digest"`
	// Names are those that it has in the nodes.
	Names []string `json:"names,omitempty"`
}

// Equal reports whether two entries load the same.
func (i StackImage) Equal(other StackImage) bool {
	return i.Source == other.Source && i.Digest == other.Digest
}

// Network is a cluster's place on a Docker network.
type Network struct {
	Name string `json:"name"`
	MTU  int    `json:"mtu"`
	// Blocks has the cluster's IPv4 addresses and, if it uses IPv6, then those.
	Blocks []Block `json:"blocks"`
	// Size is the number of addresses in each block.
	Size int `json:"size"`
	// Overlay says that it spans the engines of a Swarm. Its gateways are then no host's addresses.
	Overlay bool `json:"overlay,omitempty"`
	// Second is the network that the cluster was asked to share, if that cannot hold its fixed
	// addresses. The containers are on it too, with addresses that Docker picks.
	Second string `json:"second,omitempty"`
}

// Block is a run of addresses in a subnet that Docker does not hand out.
type Block struct {
	Subnet  netip.Prefix `json:"subnet"`
	Gateway netip.Addr   `json:"gateway"`
	First   netip.Addr   `json:"first"`
}

// Ranges are the addresses and names inside Kubernetes, after the user's patches.
type Ranges struct {
	// PodSubnets and ServiceSubnets have the primary family first.
	PodSubnets     []netip.Prefix `json:"podSubnets,omitempty"`
	ServiceSubnets []netip.Prefix `json:"serviceSubnets,omitempty"`
	// NodeMaskIPv4 and NodeMaskIPv6 are the prefix lengths of a node's pod range.
	NodeMaskIPv4 int        `json:"nodeMaskIPv4,omitempty"`
	NodeMaskIPv6 int        `json:"nodeMaskIPv6,omitempty"`
	DNSDomain    string     `json:"dnsDomain,omitempty"`
	ClusterDNS   netip.Addr `json:"clusterDNS,omitzero"`
	// AllocatesNodeCIDRs says that the controller manager gives nodes their pod ranges.
	AllocatesNodeCIDRs bool `json:"allocatesNodeCIDRs,omitempty"`
}

// Distribution says what installed Kubernetes.
type Distribution struct {
	Name string `json:"name"`
	// Settings are read by that distribution alone.
	Settings json.RawMessage `json:"settings"`
}

// Proxy is the proxy variables of the command that created the cluster.
type Proxy struct {
	HTTP  string `json:"http,omitempty"`
	HTTPS string `json:"https,omitempty"`
	No    string `json:"no,omitempty"`
}

// Count returns the number of nodes of a role.
func (r *Record) Count(role Role) int {
	return len(slices.DeleteFunc(slices.Clone(r.Nodes), func(n Node) bool { return n.Role != role }))
}

// SetNodes adds nodes, each in place of any that has its name.
func (r *Record) SetNodes(nodes ...Node) {
	for _, n := range nodes {
		r.Nodes = append(slices.DeleteFunc(r.Nodes, func(old Node) bool { return old.Name == n.Name }), n)
	}
}

// A create stores its decision in each of these config fields. So in a Record, one that
// is not set is that of a cluster from before the feature, which does not have it.

// EnforcesNetworkPolicy reports whether the nodes enforce NetworkPolicy.
func (r *Record) EnforcesNetworkPolicy() bool { return isOn(r.Config.Networking.EnforceNetworkPolicy) }

// ServesLoadBalancers reports whether the nodes give addresses to LoadBalancer Services.
func (r *Record) ServesLoadBalancers() bool { return isOn(r.Config.Networking.LoadBalancerServices) }

func isOn(setting *bool) bool { return setting != nil && *setting }
