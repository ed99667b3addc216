package config

// The values of a file's apiVersion and kind.
const (
	// KindAPIVersion is kind's schema, which kjoin reads unchanged.
	KindAPIVersion = "kind.x-k8s.io/v1alpha4"
	// APIVersion is kind's schema plus kjoin's own fields.
	APIVersion = "kjoin/v1alpha1"
	// Kind is the only kind of document.
	Kind = "Cluster"
)

// Defaults for fields that are left empty.
const (
	DefaultName              = "kjoin"
	DefaultKubernetesVersion = "v1.34.3"
)

// MaxNodes is the most nodes that a cluster can have.
const MaxNodes = 200

// Cluster describes a cluster. The zero value is one control plane with
// default settings.
type Cluster struct {
	Kind       string `json:"kind,omitempty"`
	APIVersion string `json:"apiVersion,omitempty"`
	Name       string `json:"name,omitempty"`
	// KubernetesVersion picks the image of each node that names none.
	KubernetesVersion string            `json:"kubernetesVersion,omitempty"`
	Nodes             []Node            `json:"nodes,omitempty"`
	Networking        Networking        `json:"networking,omitzero"`
	FeatureGates      map[string]bool   `json:"featureGates,omitempty"`
	RuntimeConfig     map[string]string `json:"runtimeConfig,omitempty"`

	KubeadmConfigPatches            []string        `json:"kubeadmConfigPatches,omitempty"`
	KubeadmConfigPatchesJSON6902    []PatchJSON6902 `json:"kubeadmConfigPatchesJSON6902,omitempty"`
	ContainerdConfigPatches         []string        `json:"containerdConfigPatches,omitempty"`
	ContainerdConfigPatchesJSON6902 []string        `json:"containerdConfigPatchesJSON6902,omitempty"`

	// Hooks run in every node, before the node's own.
	Hooks Hooks `json:"hooks,omitzero"`
	// Registries tell the nodes how to reach private registries.
	Registries []Registry `json:"registries,omitempty"`
	// CACertificates are trusted by every node. Each is the path of a PEM
	// file or PEM text; resolving replaces a path by the file's text.
	CACertificates []string `json:"caCertificates,omitempty"`
	// SharedStorage adds the StorageClass "shared", for ReadWriteMany volumes.
	SharedStorage bool `json:"sharedStorage,omitempty"`
	// LocalRegistry, when set, runs an image registry beside the cluster.
	LocalRegistry *LocalRegistry `json:"localRegistry,omitempty"`
}

// Role is what a node does.
type Role string

// The roles of a node.
const (
	ControlPlane Role = "control-plane"
	Worker       Role = "worker"
)

// Node describes one node.
type Node struct {
	Role              Role              `json:"role,omitempty"`
	Image             string            `json:"image,omitempty"`
	Labels            map[string]string `json:"labels,omitempty"`
	ExtraMounts       []Mount           `json:"extraMounts,omitempty"`
	ExtraPortMappings []PortMapping     `json:"extraPortMappings,omitempty"`

	KubeadmConfigPatches         []string        `json:"kubeadmConfigPatches,omitempty"`
	KubeadmConfigPatchesJSON6902 []PatchJSON6902 `json:"kubeadmConfigPatchesJSON6902,omitempty"`

	Taints    []Taint   `json:"taints,omitempty"`
	Resources Resources `json:"resources,omitzero"`
	// GPUs is "all", a count, or "device=" and a list of IDs or indexes.
	GPUs  string `json:"gpus,omitempty"`
	Hooks Hooks  `json:"hooks,omitzero"`
}

// IPFamily is the IP version of pods, services and nodes.
type IPFamily string

// The IP families.
const (
	IPv4      IPFamily = "ipv4"
	IPv6      IPFamily = "ipv6"
	DualStack IPFamily = "dual"
)

// ProxyMode is how kube-proxy implements services.
type ProxyMode string

// The modes of kube-proxy. NoProxy leaves it out.
const (
	IPTablesProxy ProxyMode = "iptables"
	NFTablesProxy ProxyMode = "nftables"
	IPVSProxy     ProxyMode = "ipvs"
	NoProxy       ProxyMode = "none"
)

// Networking holds the cluster-wide network settings.
type Networking struct {
	IPFamily IPFamily `json:"ipFamily,omitempty"`
	// APIServerAddress is the host address on which the API is published.
	APIServerAddress string `json:"apiServerAddress,omitempty"`
	// APIServerPort is the API's host port. With 0 or -1, kjoin picks a free one.
	APIServerPort int32 `json:"apiServerPort,omitempty"`
	// PodSubnet and ServiceSubnet are one CIDR each, or for dual-stack two
	// with a comma between, the primary family first.
	PodSubnet         string    `json:"podSubnet,omitempty"`
	ServiceSubnet     string    `json:"serviceSubnet,omitempty"`
	DisableDefaultCNI bool      `json:"disableDefaultCNI,omitempty"`
	KubeProxyMode     ProxyMode `json:"kubeProxyMode,omitempty"`
	// DNSSearch replaces the nodes' search domains. Nil keeps the host's.
	DNSSearch *[]string `json:"dnsSearch,omitempty"`

	// Network names a Docker network to share. Empty gives the cluster its own.
	Network string `json:"network,omitempty"`
	// Subnet is the range of a Docker network that kjoin creates: an IPv4
	// CIDR, an IPv6 CIDR, or both with a comma between. Empty picks a free one.
	Subnet string `json:"subnet,omitempty"`
	// MTU is that of the nodes and pods. 0 takes that of Docker's bridge.
	MTU int `json:"mtu,omitempty"`
}

// PatchJSON6902 is a JSON patch for the kubeadm documents that it names.
type PatchJSON6902 struct {
	Group   string `json:"group,omitempty"`
	Version string `json:"version,omitempty"`
	Kind    string `json:"kind"`
	Patch   string `json:"patch"`
}

// Propagation says which way later mounts under a Mount are seen.
type Propagation string

// The kinds of mount propagation, as in a pod.
const (
	PropagationNone            Propagation = "None"
	PropagationHostToContainer Propagation = "HostToContainer"
	PropagationBidirectional   Propagation = "Bidirectional"
)

// Mount binds a host path into a node.
type Mount struct {
	HostPath       string      `json:"hostPath,omitempty"`
	ContainerPath  string      `json:"containerPath,omitempty"`
	ReadOnly       bool        `json:"readOnly,omitempty"`
	SELinuxRelabel bool        `json:"selinuxRelabel,omitempty"`
	Propagation    Propagation `json:"propagation,omitempty"`
}

// Protocol is the transport protocol of a port.
type Protocol string

// The protocols of a port.
const (
	TCP  Protocol = "TCP"
	UDP  Protocol = "UDP"
	SCTP Protocol = "SCTP"
)

// PortMapping publishes a node's port on the host.
type PortMapping struct {
	ContainerPort int32 `json:"containerPort,omitempty"`
	// HostPort is the port on the host. With 0 or -1, kjoin picks a free one.
	HostPort      int32    `json:"hostPort,omitempty"`
	ListenAddress string   `json:"listenAddress,omitempty"`
	Protocol      Protocol `json:"protocol,omitempty"`
}

// Taint is a taint that a node has from its registration on.
type Taint struct {
	Key   string `json:"key"`
	Value string `json:"value,omitempty"`
	// Effect is NoSchedule, PreferNoSchedule or NoExecute.
	Effect string `json:"effect"`
}

// Resources limits a node. Each field is a Kubernetes quantity, such as
// "1.5" or "2Gi"; empty means no limit.
type Resources struct {
	CPUs   string `json:"cpus,omitempty"`
	Memory string `json:"memory,omitempty"`
}

// Hooks are bash commands that run as root in a node.
type Hooks struct {
	// PreKubeadm runs when the node has booted, before kubeadm.
	PreKubeadm []string `json:"preKubeadm,omitempty"`
	// PostKubeadm runs when the node's kubeadm has finished.
	PostKubeadm []string `json:"postKubeadm,omitempty"`
	// PostSetup runs when the cluster is usable.
	PostSetup []string `json:"postSetup,omitempty"`
}

// Registry tells the nodes how to pull from one registry.
type Registry struct {
	// Host is the registry as image names spell it, with its port if any.
	Host string `json:"host"`
	// Mirrors are URLs that are tried, in order, before Host.
	Mirrors []string `json:"mirrors,omitempty"`
	// CA is the path of a PEM file or PEM text; resolving replaces a path by
	// the file's text.
	CA       string `json:"ca,omitempty"`
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
	// PasswordEnv names an environment variable that resolving reads Password from.
	PasswordEnv string `json:"passwordEnv,omitempty"`
	// PlainHTTP reaches Host without TLS.
	PlainHTTP bool `json:"plainHTTP,omitempty"`
}

// LocalRegistry is an image registry that lives and dies with the cluster.
type LocalRegistry struct {
	// Port is its port on the host. With 0, kjoin picks a free one.
	Port int32 `json:"port,omitempty"`
	// ListenAddress is the host address that it is published on; 127.0.0.1 by default.
	ListenAddress string `json:"listenAddress,omitempty"`
}
