package k0s

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodesettings"
	"github.com/kjoin/kjoin/pkg/internal/patch"
)

const (
	configKind    = "ClusterConfig"
	configVersion = "k0s.k0sproject.io/v1beta1"
)

// fixed has the fields under spec that no patch may change, each with the reason.
var fixed = map[string]string{
	"api.address":                       "kjoin gives each node its address",
	"api.externalAddress":               "nodes reach the API by that name",
	"api.onlyBindToAddress":             "kjoin reaches the API on a node's loopback",
	"api.port":                          "set networking.apiServerPort for the host's port",
	"api.k0sApiPort":                    "controllers join at the default port",
	"installConfig":                     "the base's programs are readable only by root",
	"network.podCIDR":                   "set networking.podSubnet",
	"network.serviceCIDR":               "set networking.serviceSubnet",
	"network.dualStack":                 "set networking.ipFamily",
	"network.primaryAddressFamily":      "IPv4 comes first",
	"network.controlPlaneLoadBalancing": "kjoin has its own load balancer",
	"network.nodeLocalLoadBalancing":    "nodes reach every controller by one name",
	"storage.type":                      "kjoin manages only k0s's own etcd",
	"storage.etcd.externalCluster":      "kjoin manages only k0s's own etcd",
	"storage.etcd.peerAddress":          "kjoin gives each node its address",
	"storage.etcd.extraArgs.data-dir":   "k0s looks for etcd's data in its own folder",
}

// clusterConfig returns a controller's config, after the user's patches.
func (in installation) clusterConfig() (patch.Object, error) {
	own, err := patch.Convert[patch.Object](patch.Object{"apiVersion": configVersion, "kind": configKind, "metadata": patch.Object{"name": name}, "spec": in.ownSpec()})
	if err != nil {
		return nil, err
	}
	cluster := own
	for i, text := range in.Config.K0sConfigPatches {
		if cluster, err = in.patched(cluster, text); err != nil {
			return nil, failure.Errorf(failure.ErrInvalid, "k0sConfigPatches[%d]: %w", i, err)
		}
	}
	// A patch replaces a whole list, so kjoin's items come last.
	sans := append(patch.Get[patch.List](cluster, "spec", "api", "sans"), in.Config.Networking.APIServerAddress, "::1")
	if in.Cluster.KindLabels {
		sans = append(sans, in.spec.Name, in.Cluster.NameOf(state.Balancer))
	}
	patch.Set(cluster, sans, "spec", "api", "sans")
	in.addFeatureGates(cluster)
	return cluster, in.addWorkerProfile(cluster)
}

func (in installation) ownSpec() patch.Object {
	networking := in.Config.Networking
	spec := patch.Object{
		"api":       patch.Object{"address": in.addresses[0], "externalAddress": in.Cluster.Endpoint(), "port": network.APIPort, "k0sApiPort": joinPort},
		"storage":   patch.Object{"type": "etcd", "etcd": patch.Object{"peerAddress": in.addresses[0]}},
		"telemetry": patch.Object{"enabled": false},
		"images":    patch.Object{"kubeproxy": patch.Object{"image": "registry.k8s.io/kube-proxy", "version": in.spec.Image.Version}},
		"network":   patch.Object{"provider": "custom", "podCIDR": in.ranges.PodSubnets[0], "serviceCIDR": in.ranges.ServiceSubnets[0]},
		// The default of 20 requests a second holds up a new cluster's first objects.
		"controllerManager": patch.Object{"extraArgs": patch.Object{
			"kube-api-qps": "200", "kube-api-burst": "400", "allocate-node-cidrs": strconv.FormatBool(in.ranges.AllocatesNodeCIDRs),
		}},
	}
	for _, user := range []string{"etcdUser", "kineUser", "konnectivityUser", "kubeAPIserverUser", "kubeSchedulerUser"} {
		patch.Set(spec, "root", "installConfig", "users", user)
	}
	// The default period of 1s would delay the first use of each new Service.
	proxy := patch.Object{"mode": networking.KubeProxyMode, "iptables": patch.Object{"minSyncPeriod": "100ms"}}
	if networking.KubeProxyMode == config.NoProxy {
		proxy = patch.Object{"disabled": true}
	}
	patch.Set(spec, proxy, "network", "kubeProxy")
	if networking.IPFamily == config.DualStack {
		patch.Set(spec, patch.Object{"enabled": true, "IPv6podCIDR": in.ranges.PodSubnets[1], "IPv6serviceCIDR": in.ranges.ServiceSubnets[1]}, "network", "dualStack")
		patch.Set(spec, strconv.Itoa(in.ranges.NodeMaskIPv6), "controllerManager", "extraArgs", "node-cidr-mask-size-ipv6")
	}
	if len(in.Config.RuntimeConfig) > 0 {
		patch.Set(spec, nodesettings.JoinPairs(in.Config.RuntimeConfig), "api", "extraArgs", "runtime-config")
	}
	return spec
}

// patched returns a config with one merge patch applied.
func (in installation) patched(before patch.Object, text string) (patch.Object, error) {
	documents, err := patch.ParseMerge(text)
	if err != nil {
		return nil, err
	}
	after := before
	for _, document := range documents {
		if cmp.Or(document.Kind, configKind) != configKind || cmp.Or(document.APIVersion, configVersion) != configVersion {
			return nil, fmt.Errorf("k0s has only a %s of %s to patch", configKind, configVersion)
		}
		for _, key := range patch.Keys(document.Fields) {
			if key != "spec" {
				return nil, fmt.Errorf("a %s has no field %q; its settings are under spec", configKind, key)
			}
		}
		if after, err = patch.Merge(after, document.Fields); err != nil {
			return nil, err
		}
	}
	reasons := maps.Clone(fixed)
	if !in.Config.Networking.DisableDefaultCNI {
		reasons["network.provider"] = "set networking.disableDefaultCNI too"
		reasons["controllerManager.extraArgs.allocate-node-cidrs"] = "kjoin's pod network gives each node its range"
	}
	for _, field := range patch.Keys(reasons) {
		path := strings.Split("spec."+field, ".")
		if !reflect.DeepEqual(patch.Get[patch.Value](before, path...), patch.Get[patch.Value](after, path...)) {
			return nil, fmt.Errorf("spec.%s cannot be changed: %s", field, reasons[field])
		}
	}
	for _, field := range []string{"api.sans", "featureGates", "workerProfiles"} {
		value := patch.Get[patch.Value](after, strings.Split("spec."+field, ".")...)
		if _, isList := value.(patch.List); value != nil && !isList {
			return nil, fmt.Errorf("spec.%s must be a list", field)
		}
	}
	return after, nil
}

// named returns the item of a list that has a name, or nil.
func named(list patch.List, name string) patch.Object {
	for _, item := range list {
		if object, _ := item.(patch.Object); object["name"] == name {
			return object
		}
	}
	return nil
}

func (in installation) addFeatureGates(cluster patch.Object) {
	gates := patch.Get[patch.List](cluster, "spec", "featureGates")
	for _, gate := range patch.Keys(in.Config.FeatureGates) {
		if named(gates, gate) == nil {
			gates = append(gates, patch.Object{"name": gate, "enabled": in.Config.FeatureGates[gate]})
			patch.Set(cluster, gates, "spec", "featureGates")
		}
	}
}

// addWorkerProfile gives the default profile what a kubelet needs in a container, and keeps what a patch has set there.
func (in installation) addWorkerProfile(cluster patch.Object) (err error) {
	values := patch.Object{
		"cgroupDriver": "systemd", "cgroupRoot": "/kubelet", "kubeletCgroups": "", "kubeReservedCgroup": "",
		// The disk that the kubelet sees is the host's.
		"imageGCHighThresholdPercent": 100,
		"evictionHard":                patch.Object{"nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%"},
	}
	if in.Host.CgroupV1 {
		// From 1.35, the kubelet refuses cgroup v1 by default.
		values["failCgroupV1"] = false
	}
	profiles := patch.Get[patch.List](cluster, "spec", "workerProfiles")
	profile := named(profiles, "default")
	if profile == nil {
		profile = patch.Object{"name": "default"}
		patch.Set(cluster, append(profiles, profile), "spec", "workerProfiles")
	}
	if given := patch.Get[patch.Object](profile, "values"); given != nil {
		values, err = patch.Merge(values, given)
	}
	profile["values"] = values
	return err
}
