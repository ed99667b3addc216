package kubeadm

import (
	"maps"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/nodesettings"
)

// addDefaults adds the defaults in which kjoin differs from kind. It runs on the
// bootstrap node after the patches, and keeps whatever they set.
func (r *renderer) addDefaults() {
	cluster := r.document(clusterKind)

	// The default of 20 requests a second holds up a new cluster's first objects.
	cluster.defaultArg(controllerArgs, "kube-api-qps", "200")
	cluster.defaultArg(controllerArgs, "kube-api-burst", "400")
	if !r.Cluster.Networking.DisableDefaultCNI {
		// kjoin assigns each node's podCIDR itself.
		cluster.defaultArg(controllerArgs, "allocate-node-cidrs", "false")
	}

	if r.release < 29 {
		// A new voting member costs etcd its quorum until it is up. The gate is on by default from 1.29.
		cluster.setDefault(true, "featureGates", "EtcdLearnerMode")
	}
	if r.release >= 35 && r.Host.CgroupV1 {
		// From 1.35, the kubelet refuses cgroup v1 by default.
		r.document(kubeletKind).setDefault(false, "failCgroupV1")
	}
}

// Any cluster in containers needs the settings below. Patches see them and may
// address them by index, so a new default belongs in addDefaults.

func (r *renderer) controlPlaneArgs() (server, controller, scheduler args) {
	server = args{{Name: "runtime-config", Value: nodesettings.JoinPairs(r.Cluster.RuntimeConfig)}}
	scheduler = args{}
	if gates := nodesettings.JoinPairs(r.featureGates()); gates != "" {
		server = server.set("feature-gates", gates)
		controller = controller.set("feature-gates", gates)
		scheduler = scheduler.set("feature-gates", gates)
	}
	controller = controller.set("enable-hostpath-provisioner", "true")
	if r.Cluster.Networking.IPFamily == config.IPv6 {
		controller = controller.set("bind-address", "::")
		scheduler = scheduler.set("bind-address", "::1")
	}
	return server, controller, scheduler
}

func (r *renderer) featureGates() map[string]bool {
	gates := map[string]bool{}
	maps.Copy(gates, r.Cluster.FeatureGates)
	if r.Host.Rootless {
		// The kubelet and kube-proxy then carry on when a sysctl is denied.
		gates["KubeletInUserNamespace"] = true
	}
	return gates
}

// kubeletSettings is a few fields of KubeletConfiguration. The full type would
// write out many zero values.
type kubeletSettings struct {
	CgroupDriver       string            `json:"cgroupDriver"`
	CgroupRoot         string            `json:"cgroupRoot"`
	FailSwapOn         bool              `json:"failSwapOn"`
	Address            string            `json:"address,omitempty"`
	HealthzBindAddress string            `json:"healthzBindAddress,omitempty"`
	ImageGCHigh        int               `json:"imageGCHighThresholdPercent"`
	EvictionHard       map[string]string `json:"evictionHard"`
	FeatureGates       map[string]bool   `json:"featureGates,omitempty"`
}

func (r *renderer) kubeletSettings() kubeletSettings {
	settings := kubeletSettings{
		CgroupDriver: "systemd",
		CgroupRoot:   "/kubelet",
		// The swap and the disk that the kubelet sees are the host's.
		FailSwapOn:   false,
		ImageGCHigh:  100,
		EvictionHard: map[string]string{"nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%"},
		FeatureGates: r.featureGates(),
	}
	if r.Cluster.Networking.IPFamily == config.IPv6 {
		settings.Address, settings.HealthzBindAddress = "::", "::"
	}
	return settings
}

// proxySettings is a few fields of KubeProxyConfiguration.
type proxySettings struct {
	Mode         config.ProxyMode `json:"mode"`
	FeatureGates map[string]bool  `json:"featureGates,omitempty"`
	IPTables     struct {
		MinSyncPeriod string `json:"minSyncPeriod"`
	} `json:"iptables"`
	Conntrack struct {
		MaxPerCore  int    `json:"maxPerCore"`
		BeLiberal   bool   `json:"tcpBeLiberal,omitempty"`
		Established string `json:"tcpEstablishedTimeout,omitempty"`
		CloseWait   string `json:"tcpCloseWaitTimeout,omitempty"`
	} `json:"conntrack"`
}

func (r *renderer) proxySettings() proxySettings {
	settings := proxySettings{Mode: r.Cluster.Networking.KubeProxyMode, FeatureGates: r.featureGates()}
	// The default of 1s would delay the first use of each new Service.
	settings.IPTables.MinSyncPeriod = "100ms"
	// 0 keeps kube-proxy from setting nf_conntrack_max, which belongs to the host.
	settings.Conntrack.MaxPerCore = 0
	if r.Host.Rootless {
		settings.Conntrack.Established, settings.Conntrack.CloseWait = "0s", "0s"
	} else if settings.Mode == config.NFTablesProxy {
		// Before Linux 6.1, a packet outside the TCP window resets its connection:
		// https://github.com/kubernetes/kubernetes/issues/117924
		settings.Conntrack.BeLiberal = true
	}
	return settings
}
