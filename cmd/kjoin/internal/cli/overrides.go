package cli

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kjoin/kjoin/pkg/config"
)

// overrides are the flags of `create cluster` that change the config.
type overrides struct {
	flags *pflag.FlagSet

	workers, controlPlanes      int
	distribution, k0sBinary     string
	image, version              string
	cpus, memory, gpus          string
	registry, sharedStorage     bool
	pullCache                   bool
	network, subnet, apiAddress string
	mtu                         int
	apiPort, registryPort       int32
	ports, engines, addons      []string
	connect                     []string
}

func (o *overrides) add(flags *pflag.FlagSet) {
	o.flags = flags
	flags.IntVar(&o.workers, "workers", 0, "have `N` workers; with none, pods run on the control planes")
	flags.IntVar(&o.controlPlanes, "control-planes", 1, "have `N` control planes")
	flags.StringVar(&o.version, "kubernetes-version", "", "every node's Kubernetes `VERSION`, such as 1.36 or v1.36.4 (default: see get versions)")
	flags.StringVar(&o.image, "image", "", "every node's `IMAGE`: one of kjoin's or a kindest/node")
	flags.StringVar(&o.distribution, "distribution", "", "install Kubernetes with this `DISTRIBUTION`: kubeadm, the default, or k0s")
	flags.StringVar(&o.k0sBinary, "k0s-binary", "", "the `FILE` of k0s for Linux, which decides the version")
	flags.StringSliceVar(&o.engines, "engines", nil, "spread the nodes over these Docker `CONTEXTS` of one Swarm, such as a,b,c")
	flags.StringVar(&o.cpus, "cpus", "", "limit each node to `N` CPUs, such as 1.5")
	flags.StringVar(&o.memory, "memory", "", "limit each node's memory to a `SIZE` such as 2Gi")
	flags.StringVar(&o.gpus, "gpus", "", "give each node `GPUS`: all, a count, or device=0,1")
	flags.StringArrayVarP(&o.ports, "publish", "p", nil, "publish a `PORT` of the nodes, such as 8080:30080; may be repeated")
	flags.StringSliceVar(&o.addons, "addon", nil, "install an `ADDON`: "+strings.Join(config.Addons(), " or ")+"; may be repeated")
	flags.BoolVar(&o.registry, "registry", false, "run an image registry on a loopback port")
	flags.Int32Var(&o.registryPort, "registry-port", 0, "run that registry on this `PORT`, not on a free one")
	flags.BoolVar(&o.pullCache, "pull-cache", false, "pull images through a cache that all nodes and clusters share")
	flags.BoolVar(&o.sharedStorage, "shared-storage", false, `add the StorageClass "shared", for ReadWriteMany volumes`)
	flags.StringSliceVar(&o.connect, "connect", nil, "let the pods reach those of another `CLUSTER`, and be reached; may be repeated")
	flags.StringVar(&o.network, "network", "", "share a Docker `NETWORK` instead of having one's own")
	flags.StringVar(&o.subnet, "subnet", "", "the network's `CIDR`, or one of each family with a comma between")
	flags.IntVar(&o.mtu, "mtu", 0, "the network's `MTU` (default that of Docker's bridge)")
	flags.StringVar(&o.apiAddress, "api-server-address", "", "publish the API on this host `ADDRESS` (default loopback)")
	flags.Int32Var(&o.apiPort, "api-server-port", 0, "publish the API on this `PORT`, not on a free one")
}

// override sets a field if its flag was given.
func override[T any](o *overrides, flag string, field *T, value T) {
	if o.flags.Changed(flag) {
		*field = value
	}
}

func (o *overrides) apply(cfg *config.Cluster) error {
	if err := o.applyCounts(cfg); err != nil {
		return err
	}
	if err := o.applyToNodes(cfg); err != nil {
		return err
	}
	ports, err := parsePorts(o.ports)
	if err != nil {
		return err
	}
	cfg.Ports, cfg.Addons = append(cfg.Ports, ports...), append(cfg.Addons, o.addons...)
	cfg.Connect = append(cfg.Connect, o.connect...)
	override(o, "engines", &cfg.Engines, o.engines)
	override(o, "distribution", &cfg.Distribution, config.Distribution(o.distribution))
	override(o, "k0s-binary", &cfg.K0sBinary, o.k0sBinary)
	override(o, "shared-storage", &cfg.SharedStorage, o.sharedStorage)
	override(o, "network", &cfg.Networking.Network, o.network)
	override(o, "subnet", &cfg.Networking.Subnet, o.subnet)
	override(o, "mtu", &cfg.Networking.MTU, o.mtu)
	override(o, "api-server-address", &cfg.Networking.APIServerAddress, o.apiAddress)
	override(o, "api-server-port", &cfg.Networking.APIServerPort, o.apiPort)
	if o.pullCache {
		cfg.PullCache = cmp.Or(cfg.PullCache, new(config.PullCache))
	} else {
		override(o, "pull-cache", &cfg.PullCache, nil)
	}
	return o.applyRegistry(cfg)
}

func (o *overrides) applyCounts(cfg *config.Cluster) error {
	for _, flag := range []string{"workers", "control-planes"} {
		if o.flags.Changed(flag) && len(cfg.Nodes) > 0 {
			return usagef("--%s cannot be used with a config file that lists its own nodes", flag)
		}
	}
	if len(cfg.Nodes) > 0 {
		return nil
	}
	if err := checkRange("control-planes", o.controlPlanes, 1, config.MaxNodes); err != nil {
		return err
	}
	if err := checkRange("workers", o.workers, 0, config.MaxNodes-o.controlPlanes); err != nil {
		return err
	}
	cfg.Nodes = slices.Concat(
		slices.Repeat([]config.Node{{Role: config.ControlPlane}}, o.controlPlanes),
		slices.Repeat([]config.Node{{Role: config.Worker}}, o.workers))
	return nil
}

func (o *overrides) applyToNodes(cfg *config.Cluster) error {
	if o.image != "" && o.version != "" {
		return usagef("--image and --kubernetes-version both choose the nodes' image; give one")
	}
	err := errors.Join(
		checkImageFlags(o.image, o.version),
		checkNodeFlag("cpus", config.Node{Resources: config.Resources{CPUs: o.cpus}}),
		checkNodeFlag("memory", config.Node{Resources: config.Resources{Memory: o.memory}}),
		checkNodeFlag("gpus", config.Node{GPUs: o.gpus}))
	if err != nil {
		return err
	}
	if o.version != "" {
		cfg.KubernetesVersion = o.version
	}
	for i := range cfg.Nodes {
		node := &cfg.Nodes[i]
		// An empty --image changes nothing: scripts pass one for "the default".
		if o.image != "" || o.version != "" {
			node.Image = o.image
		}
		override(o, "cpus", &node.Resources.CPUs, o.cpus)
		override(o, "memory", &node.Resources.Memory, o.memory)
		override(o, "gpus", &node.GPUs, o.gpus)
	}
	return nil
}

func (o *overrides) applyRegistry(cfg *config.Cluster) error {
	off, port := o.flags.Changed("registry") && !o.registry, o.flags.Changed("registry-port")
	switch {
	case off && port:
		return usagef("--registry-port cannot be used with --registry=false")
	case off:
		cfg.LocalRegistry = nil
	case o.registry || port:
		cfg.LocalRegistry = cmp.Or(cfg.LocalRegistry, new(config.LocalRegistry))
		override(o, "registry-port", &cfg.LocalRegistry.Port, o.registryPort)
	}
	return nil
}
