// Package nodefs names what kjoin keeps in a node: its files, its programs and the
// variables that they read. These names are part of a cluster's stored format.
package nodefs

// The settings of a node. They are all in one folder, because a file that kjoin
// wrote anywhere else could land in a folder that the user has mounted.
const (
	Record         = "/etc/kjoin/cluster.json"
	CompleteMark   = "/etc/kjoin/complete"
	LoadedImages   = "/etc/kjoin/loaded-images"
	KubeadmConfig  = "/etc/kjoin/kubeadm.yaml"
	Containerd     = "/etc/kjoin/containerd.toml"
	RegistryHosts  = "/etc/kjoin/certs.d"
	CACertificates = "/etc/kjoin/ca.pem"
	CNI            = "/etc/kjoin/cni.json"
	Routes         = "/etc/kjoin/routes"
	RulesIPv4      = "/etc/kjoin/rules.v4"
	RulesIPv6      = "/etc/kjoin/rules.v6"
	DNSQuery       = "/etc/kjoin/dns-query"
	// DraftConfig is the configuration of the first run of kubeadm init, and is removed afterwards.
	DraftConfig = "/etc/kjoin/kubeadm-draft.yaml"
	// ServingCertificate holds the certificate and key of the controller manager and the scheduler.
	ServingCertificate = "/etc/kjoin/serving.pem"
	// Hosts has the lines that the node adds to /etc/hosts at each boot.
	Hosts = "/etc/kjoin/hosts"
	// Keys is a folder that the Kubeadm program copies to /, keeping any file that is there.
	Keys = "/etc/kjoin/keys"
	// Sockets lists where the mounts in StagedSockets belong, and Covered the user's mounts
	// that the node covers with copies. Each path ends with a zero byte.
	Sockets = "/etc/kjoin/sockets"
	Covered = "/etc/kjoin/covered"
	// Booted is written at the node's first boot.
	Booted = "/etc/kjoin/booted"
	// NodeConfig is the node's own part of the config.
	NodeConfig = "/etc/kjoin/node.json"
	// Registration holds what the node's Node object has beyond what its kubelet registers it with.
	Registration = "/etc/kjoin/registration.json"
	// HostAddresses is a hosts file with host.docker.internal, which CoreDNS serves.
	HostAddresses = "/etc/kjoin/host-addresses"
	// HoldBoot makes the next boot wait for the number of seconds in it, before it starts anything.
	HoldBoot = "/etc/kjoin/hold-boot"
	// HoldKubelet keeps the kubelet from starting while it exists.
	HoldKubelet = "/etc/kjoin/hold-kubelet"
)

// The files of kind's nodes that scripts read.
const (
	KindKubeadmConfig = "/kind/kubeadm.conf"
	KindVersion       = "/kind/version"
)

// The programs from images/node/files that kjoin runs.
const (
	programs   = "/usr/local/lib/kjoin"
	Entrypoint = programs + "/entrypoint"
	Network    = programs + "/network"
	Tunnel     = programs + "/tunnel"
	Kubeadm    = programs + "/kubeadm"
	AwaitDNS   = programs + "/await-dns"
)

// Folders that a node's programs use.
const (
	// ProgramsFolder holds the programs themselves.
	ProgramsFolder = programs
	// CNIFolder is where containerd looks for the network plugin's configuration.
	CNIFolder = "/etc/cni/net.d"
	// PodLeases holds the pods' addresses. It is in memory, so a restart, which ends every pod, frees them.
	PodLeases = "/run/kjoin-ipam"
	// StagedSockets is where Docker mounts the user's sockets, each under its number.
	StagedSockets = "/run/kjoin/sockets"
	// StagedRestore holds the saved files that a restored node unpacks at its first boot.
	StagedRestore = "/var/lib/kjoin-restore"
	// LocalVolumes holds the volumes of the StorageClass "standard".
	LocalVolumes = "/var/local-path-provisioner"
)

// Where a node mounts volumes.
const (
	// Store holds the base's unpacked container images.
	Store = "/usr/share/kjoin/store"
	// Relay is shared by the nodes that a spread cluster has on one engine, which pass images on through it.
	Relay = "/usr/share/kjoin/relay"
	// SharedStorage holds the volumes of the StorageClass "shared".
	SharedStorage = "/var/local-path-shared"
	// RegistryStorage is in the local registry's container, and holds its images.
	RegistryStorage = "/var/lib/registry"
)

// The environment variables that the programs read.
const (
	EnvGateway    = "KJOIN_GATEWAY"
	EnvDNSAddress = "KJOIN_DNS_ADDRESS"
	EnvDNSSearch  = "KJOIN_DNS_SEARCH"
	// EnvAPIRule names the iptables command that holds the early rule for the API's Service.
	EnvAPIRule = "KJOIN_API_RULE"
	// EnvConfig replaces KubeadmConfig for one run of the Kubeadm program.
	EnvConfig = "KJOIN_KUBEADM_CONFIG"
	// EnvHosts is a line of /etc/hosts for one run of the Kubeadm program.
	EnvHosts = "KJOIN_HOSTS"
)

// A node prints these lines to its console as it boots. A node of format 1 prints only the second.
const (
	SystemdUp    = "kjoin: systemd is up"
	ContainerdUp = "kjoin: node is up"
)

// The files in a published port's container.
const (
	ForwardPort  = programs + "/forward-port"
	ProbePort    = programs + "/probe-port"
	ForwardNodes = "/etc/kjoin/nodes"
)

// The variables that ForwardPort reads, beside EnvDNSAddress.
const (
	EnvProtocol   = "KJOIN_PROTOCOL"
	EnvPort       = "KJOIN_PORT"
	EnvTargetPort = "KJOIN_TARGET_PORT"
	// EnvService is a Service's name in cluster DNS. Without it, the port leads to the nodes.
	EnvService        = "KJOIN_SERVICE"
	EnvServiceAddress = "KJOIN_SERVICE_ADDRESS"
	EnvServiceRange   = "KJOIN_SERVICE_RANGE"
)

// NetworkPolicy is the program that enforces policies.
const NetworkPolicy = programs + "/network-policy"

// The variables that turn a node's network services on. Each is a list, separated by spaces.
const (
	// EnvNetworkPolicy has the iptables command of each of the pods' IP families.
	EnvNetworkPolicy = "KJOIN_NETWORK_POLICY"
	// EnvLoadBalancerPool has the addresses for Services of type LoadBalancer.
	EnvLoadBalancerPool = "KJOIN_LB_ADDRESSES"
	// EnvLoadBalancerNodes has the addresses of the slots up to the node's own.
	EnvLoadBalancerNodes = "KJOIN_LB_NODES"
)
