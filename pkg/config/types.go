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

const (
	// DefaultName is the name of a cluster whose config has none.
	DefaultName = "kjoin"
	// DefaultKubernetesVersion is what Resolve fills in, and the default of node images from packages.
	// A cluster that is created from a config with no version gets the registry's default, which is newer.
	DefaultKubernetesVersion = "v1.34.3"
)

// MaxNodes is the most nodes that a cluster can have.
const MaxNodes = 200

// Cluster describes a cluster. The zero value is one control plane with
// default settings. Fields tagged `kjoin:"own"` are not in kind's schema.
type Cluster struct {
	// Kind is always "Cluster".
	Kind string `json:"kind,omitempty"`
	// APIVersion is kind's schema, or kjoin's, which adds fields to it.
	APIVersion string `json:"apiVersion,omitempty"`
	// Name identifies the cluster, and is the prefix of each node's name.
	Name string `json:"name,omitempty"`
	// KubernetesVersion picks the image of each node that sets no image. A minor version such
	// as 1.36 is its newest known patch, and none is the default of the image source in use.
	KubernetesVersion string `json:"kubernetesVersion,omitempty" kjoin:"own"`
	// Distribution is what installs Kubernetes: kubeadm, which is the default, or k0s.
	Distribution Distribution `json:"distribution,omitempty" kjoin:"own"`
	// K0sBinary is the path of k0s for Linux, which decides the version. It may be relative or start
	// with ~. Empty takes k0s from its official image.
	K0sBinary string `json:"k0sBinary,omitempty" kjoin:"own"`
	// Nodes are the nodes to create. Empty means one control plane.
	Nodes []Node `json:"nodes,omitempty"`
	// SimulatedNodes are groups of Nodes that have no container. Their pods become Ready, and run nothing.
	SimulatedNodes []SimulatedNodes `json:"simulatedNodes,omitempty" kjoin:"own"`
	// Connect names other clusters whose pods and Services this one's pods reach, and the other way round.
	Connect []string `json:"connect,omitempty" kjoin:"own"`
	// Engines are the Docker contexts of several engines in one Swarm, over which the nodes are spread.
	// The first must be a manager, and publishes the ports.
	Engines []string `json:"engines,omitempty" kjoin:"own"`
	// Networking chooses address ranges, the API server's host port, and how pods and Services are reached.
	Networking Networking `json:"networking,omitzero"`
	// Ports publish ports of the nodes, such as NodePorts, on the host's loopback by default.
	// Unlike extraPortMappings, they belong to no one node and can be deleted later.
	Ports []PortMapping `json:"ports,omitempty" kjoin:"own"`
	// FeatureGates turn Kubernetes features on or off in every component.
	FeatureGates map[string]bool `json:"featureGates,omitempty"`
	// RuntimeConfig turns API groups on or off, as the API server's --runtime-config does.
	RuntimeConfig map[string]string `json:"runtimeConfig,omitempty"`

	// KubeadmConfigPatches are YAML merge patches for every node's kubeadm documents.
	KubeadmConfigPatches []string `json:"kubeadmConfigPatches,omitempty"`
	// KubeadmConfigPatchesJSON6902 are JSON patches for every node's kubeadm documents.
	KubeadmConfigPatchesJSON6902 []PatchJSON6902 `json:"kubeadmConfigPatchesJSON6902,omitempty"`
	// K0sConfigPatches are YAML merge patches for k0s's ClusterConfig.
	K0sConfigPatches []string `json:"k0sConfigPatches,omitempty" kjoin:"own"`
	// ContainerdConfigPatches are TOML merge patches for containerd's config.
	ContainerdConfigPatches []string `json:"containerdConfigPatches,omitempty"`
	// ContainerdConfigPatchesJSON6902 are JSON patches for containerd's config.
	ContainerdConfigPatchesJSON6902 []string `json:"containerdConfigPatchesJSON6902,omitempty"`

	// Hooks run in every node, before that node's hooks.
	Hooks Hooks `json:"hooks,omitzero" kjoin:"own"`
	// Registries tell the nodes how to reach private registries.
	Registries []Registry `json:"registries,omitempty" kjoin:"own"`
	// CACertificates are trusted by every node. Each is the path of a PEM
	// file or PEM text; resolving replaces a path by the file's text.
	CACertificates []string `json:"caCertificates,omitempty" kjoin:"own"`
	// SharedStorage adds the StorageClass "shared", for ReadWriteMany volumes.
	SharedStorage bool `json:"sharedStorage,omitempty" kjoin:"own"`
	// LocalRegistry runs an image registry for the cluster, when it is set.
	LocalRegistry *LocalRegistry `json:"localRegistry,omitempty" kjoin:"own"`
	// PullCache makes the nodes pull through a cache that the engine's clusters share, when it is set.
	PullCache *PullCache `json:"pullCache,omitempty" kjoin:"own"`

	// Addons are kjoin's own parts of the stack: metrics, and gateway.
	Addons []string `json:"addons,omitempty" kjoin:"own"`
	// Images are loaded into every node. Each is an image of the engine, or the path of an archive.
	Images []string `json:"images,omitempty" kjoin:"own"`
	// Manifests are applied in their order, after the add-ons.
	Manifests []Manifest `json:"manifests,omitempty" kjoin:"own"`
	// Charts are installed in their order, after the manifests, by the helm on PATH.
	Charts []Chart `json:"charts,omitempty" kjoin:"own"`
}

// Manifest is some objects to apply. In a file, a text alone is its Path.
type Manifest struct {
	// Path is a file, a folder, a kustomization or an https URL.
	Path string `json:"path" kjoin:"short"`
	// Name is what other entries call this one; by default its path, as it is written.
	Name string `json:"name,omitempty"`
	// Namespace is that of the objects that name none, in place of default. It is created.
	Namespace string `json:"namespace,omitempty"`
	// After names the add-ons, manifests and charts that must be ready before this entry is applied.
	After []string `json:"after,omitempty"`
}

// Chart is a Helm release.
type Chart struct {
	// Name is the release's, and what other entries call this one.
	Name string `json:"name"`
	// Chart is a folder, an archive, an oci:// reference, REPOSITORY/CHART, or with repo a chart's name.
	Chart string `json:"chart"`
	// Repo is the URL of the repository that has the chart.
	Repo string `json:"repo,omitempty"`
	// Version is the chart's version, or a range of them. Empty is the newest.
	Version string `json:"version,omitempty"`
	// Namespace is the release's, in place of default. It is created.
	Namespace string `json:"namespace,omitempty"`
	// Values are the paths of files of values. A later one wins.
	Values []string `json:"values,omitempty"`
	// After names the add-ons, manifests and charts that must be ready before this entry is installed.
	After []string `json:"after,omitempty"`
}

// Distribution is a way of installing Kubernetes.
type Distribution string

// The distributions.
const (
	Kubeadm Distribution = "kubeadm"
	K0s     Distribution = "k0s"
)

// Role is what a node does.
type Role string

// The roles of a node.
const (
	ControlPlane Role = "control-plane"
	Worker       Role = "worker"
)

// Node describes one node.
type Node struct {
	// Role is what the node does; control-plane by default.
	Role Role `json:"role,omitempty"`
	// Image is what the node's container runs. Empty picks one for kubernetesVersion.
	Image string `json:"image,omitempty"`
	// Labels are set on the Node object.
	Labels map[string]string `json:"labels,omitempty"`
	// ExtraMounts bind host paths into the node.
	ExtraMounts []Mount `json:"extraMounts,omitempty"`
	// ExtraPortMappings publish the node's ports on the host.
	ExtraPortMappings []PortMapping `json:"extraPortMappings,omitempty"`

	// KubeadmConfigPatches are YAML merge patches, applied after the cluster's.
	KubeadmConfigPatches []string `json:"kubeadmConfigPatches,omitempty"`
	// KubeadmConfigPatchesJSON6902 are JSON patches, applied after the cluster's.
	KubeadmConfigPatchesJSON6902 []PatchJSON6902 `json:"kubeadmConfigPatchesJSON6902,omitempty"`

	// Engine is the one of the cluster's engines that the node runs on. Empty lets kjoin choose.
	Engine string `json:"engine,omitempty" kjoin:"own"`
	// Taints are set when the node registers.
	Taints []Taint `json:"taints,omitempty" kjoin:"own"`
	// Resources limit the node's container and what the scheduler puts on it.
	Resources Resources `json:"resources,omitzero" kjoin:"own"`
	// GPUs is "all", a count, or "device=" and a list of IDs or indexes.
	GPUs string `json:"gpus,omitempty" kjoin:"own"`
	// Hooks run in this node, after the cluster's.
	Hooks Hooks `json:"hooks,omitzero" kjoin:"own"`
}

// SimulatedNodes is a group of equal Nodes that kwok simulates.
type SimulatedNodes struct {
	// Name is the group's, and part of its nodes' names; simulated by default.
	Name string `json:"name,omitempty"`
	// Count is the number of nodes; 1 by default.
	Count int `json:"count,omitempty"`
	// CPUs is what each node offers; 32 by default.
	CPUs string `json:"cpus,omitempty"`
	// Memory is what each node offers; 256Gi by default.
	Memory string `json:"memory,omitempty"`
	// GPUs is how many of the resource nvidia.com/gpu each node offers.
	GPUs int `json:"gpus,omitempty"`
	// Labels are set on each Node.
	Labels map[string]string `json:"labels,omitempty"`
	// Taints are set on each Node, beside kjoin's own.
	Taints []Taint `json:"taints,omitempty"`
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

// Networking chooses address ranges, the API server's host port, and how pods and Services are reached.
type Networking struct {
	// IPFamily is the IP version of pods, services and nodes; ipv4 by default.
	IPFamily IPFamily `json:"ipFamily,omitempty"`
	// APIServerAddress is the host address on which the API is published.
	APIServerAddress string `json:"apiServerAddress,omitempty"`
	// APIServerPort is the API's host port. With 0 or -1, kjoin picks a free one.
	APIServerPort int32 `json:"apiServerPort,omitempty"`
	// PodSubnet is the range of pod addresses: one CIDR, or for dual-stack up
	// to two with a comma between, the primary family first.
	PodSubnet string `json:"podSubnet,omitempty"`
	// ServiceSubnet is the range of service addresses, in the same form as the pod range.
	ServiceSubnet string `json:"serviceSubnet,omitempty"`
	// DisableDefaultCNI leaves pod networking to a CNI that the user installs.
	DisableDefaultCNI bool `json:"disableDefaultCNI,omitempty"`
	// KubeProxyMode is how kube-proxy implements services; iptables by default.
	KubeProxyMode ProxyMode `json:"kubeProxyMode,omitempty"`
	// DNSSearch replaces the nodes' search domains. Nil keeps the host's.
	DNSSearch *[]string `json:"dnsSearch,omitempty"`

	// Network names a Docker network to share. Empty gives the cluster its own.
	Network string `json:"network,omitempty" kjoin:"own"`
	// Subnet is the range of a Docker network that kjoin creates: an IPv4
	// CIDR, an IPv6 CIDR, or both with a comma between. Empty picks a free one.
	Subnet string `json:"subnet,omitempty" kjoin:"own"`
	// MTU applies to nodes and pods. 0 takes the MTU of Docker's bridge.
	MTU int `json:"mtu,omitempty" kjoin:"own"`
	// OverlayEncrypted has Swarm encrypt the traffic between the engines of a cluster that has several.
	// It is on by default, and needs IPsec's ESP in each engine's kernel.
	OverlayEncrypted *bool `json:"encryptOverlay,omitempty" kjoin:"own"`
	// EncryptOverlay has no effect.
	//
	// Deprecated: Encryption is the default. Use OverlayEncrypted to turn it off.
	EncryptOverlay bool `json:"-"`
	// EnforceNetworkPolicy is on by default, unless the default CNI is disabled. A cluster that
	// cannot enforce policies refuses them; if this is set to true, its create fails.
	EnforceNetworkPolicy *bool `json:"enforceNetworkPolicy,omitempty" kjoin:"own"`
	// LoadBalancerServices gives each Service of type LoadBalancer an address on the cluster's
	// network. It is on by default, except under kind's conventions and without kube-proxy.
	LoadBalancerServices *bool `json:"loadBalancerServices,omitempty" kjoin:"own"`
}

// PatchJSON6902 is a JSON patch for the kubeadm documents that it names.
type PatchJSON6902 struct {
	// Group is the API group of the documents to patch, such as kubeadm.k8s.io.
	Group string `json:"group,omitempty"`
	// Version is their API version, such as v1beta3.
	Version string `json:"version,omitempty"`
	// Kind is their kind, such as ClusterConfiguration.
	Kind string `json:"kind"`
	// Patch is a list of operations, in YAML or JSON.
	Patch string `json:"patch"`
}

// Propagation says whether the host and the node see new mounts that the other makes under a Mount.
type Propagation string

// The kinds of mount propagation, as in a pod.
const (
	PropagationNone            Propagation = "None"
	PropagationHostToContainer Propagation = "HostToContainer"
	PropagationBidirectional   Propagation = "Bidirectional"
)

// Mount binds a host path into a node.
type Mount struct {
	// HostPath is the file or folder to share. It may be relative or start with ~.
	HostPath string `json:"hostPath,omitempty"`
	// ContainerPath is the absolute path in the node.
	ContainerPath string `json:"containerPath,omitempty"`
	// ReadOnly keeps the node from writing to it.
	ReadOnly bool `json:"readOnly,omitempty"`
	// SELinuxRelabel relabels the files so that SELinux lets the node use them.
	SELinuxRelabel bool `json:"selinuxRelabel,omitempty"`
	// Propagation works as a pod's mountPropagation does; None by default.
	Propagation Propagation `json:"propagation,omitempty"`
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
	// ContainerPort receives the traffic inside the node, such as a NodePort.
	ContainerPort int32 `json:"containerPort,omitempty"`
	// HostPort is where clients on the host connect. With 0 or -1, kjoin picks a free one.
	HostPort int32 `json:"hostPort,omitempty"`
	// ListenAddress is the host address to publish on: by default all of them in extraPortMappings, and loopback in ports.
	ListenAddress string `json:"listenAddress,omitempty"`
	// Protocol is TCP by default.
	Protocol Protocol `json:"protocol,omitempty"`
	// Service is, in ports, the [NAMESPACE/]NAME of a Service that gets the traffic in place of the nodes.
	Service string `json:"service,omitempty" kjoin:"own"`
}

// Taint is a Kubernetes taint that is set when a node registers.
type Taint struct {
	// Key has the form of a label's key.
	Key string `json:"key"`
	// Value has the form of a label's value.
	Value string `json:"value,omitempty"`
	// Effect is NoSchedule, PreferNoSchedule or NoExecute.
	Effect string `json:"effect"`
}

// Resources limits a node. Each field is a Kubernetes quantity, such as
// "1.5" or "2Gi"; empty means no limit.
type Resources struct {
	// CPUs is a number of CPUs, such as 1.5 or 500m.
	CPUs string `json:"cpus,omitempty"`
	// Memory is a size, such as 2Gi or, as Docker spells it, 2g.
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
	CA string `json:"ca,omitempty"`
	// Username is the account to pull with.
	Username string `json:"username,omitempty"`
	// Password is that account's password or token.
	Password string `json:"password,omitempty"`
	// PasswordEnv names an environment variable that resolving reads Password from.
	PasswordEnv string `json:"passwordEnv,omitempty"`
	// PlainHTTP reaches Host without TLS.
	PlainHTTP bool `json:"plainHTTP,omitempty"`
}

// PullCache keeps pulled images in Docker volumes, which outlive the cluster.
type PullCache struct {
	// ListedOnly caches only the hosts in registries. Otherwise docker.io,
	// registry.k8s.io, quay.io, ghcr.io and gcr.io are cached too.
	ListedOnly bool `json:"listedOnly,omitempty"`
}

// LocalRegistry is an image registry that is created and deleted with the cluster.
type LocalRegistry struct {
	// Port is its port on the host. With 0, kjoin picks a free one.
	Port int32 `json:"port,omitempty"`
	// ListenAddress is the host address that it is published on; 127.0.0.1 by default.
	ListenAddress string `json:"listenAddress,omitempty"`
}
