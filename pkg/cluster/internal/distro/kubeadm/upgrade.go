package kubeadm

import (
	"bytes"
	"context"
	"fmt"
	"net/netip"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/internal/patch"
	"github.com/kjoin/kjoin/pkg/node"
)

type upgrade struct{ distro.Upgrade }

func (driver) Upgrader() (func(distro.Upgrade) distro.UpgradeSteps, error) {
	return func(u distro.Upgrade) distro.UpgradeSteps { return upgrade{u} }, nil
}

// CopyImages gives a node the images that it will run. kube-proxy and CoreDNS move to the
// new version with the last control plane, on every node.
func (u upgrade) CopyImages(ctx context.Context, n state.Container) error {
	names := "kube-proxy|coredns|pause"
	if n.Role == state.ControlPlane {
		names += "|kube-apiserver|kube-controller-manager|kube-scheduler|etcd"
	}
	return u.From.Images(ctx, n, "/("+names+"):")
}

// PrepareSettings changes those of kjoin's defaults that depend on the version, before kubeadm reads them.
func (u upgrade) PrepareSettings(ctx context.Context, api kube.API, cgroupV1 bool) (err error) {
	minor := version.MustParseGeneric(u.Version).Minor()
	err = editSettings(ctx, api, clusterConfigMap, "ClusterConfiguration", func(settings patch.Object) {
		gates, _ := settings["featureGates"].(patch.Object)
		// The gate is on by default from 1.29, and kubeadm 1.33 refuses it.
		if minor >= 32 {
			delete(gates, "EtcdLearnerMode")
		}
		// Earlier releases chose ECDSA. The upgrade renews each certificate, with a new key.
		if !asksForECDSA(u.Record) {
			delete(gates, "PublicKeysECDSA")
			if settings["encryptionAlgorithm"] == "ECDSA-P256" {
				delete(settings, "encryptionAlgorithm")
			}
		}
	})
	if err != nil || minor < 35 || !cgroupV1 {
		return err
	}
	return editSettings(ctx, api, kubeletConfigMap, "kubelet", func(settings patch.Object) {
		if settings["failCgroupV1"] == nil {
			settings["failCgroupV1"] = false
		}
	})
}

func editSettings(ctx context.Context, api kube.API, configMap, key string, change func(patch.Object)) error {
	return api.EditConfigMap(ctx, metav1.NamespaceSystem, configMap, func(data map[string]string) error {
		settings := patch.Object{}
		if err := yaml.Unmarshal([]byte(data[key]), &settings, exactNumbers); err != nil {
			return fmt.Errorf("the ConfigMap %s: %w", configMap, err)
		}
		change(settings)
		text, err := yaml.Marshal(settings)
		data[key] = string(text)
		return err
	})
}

// UpgradeNode runs kubeadm upgrade on a node: apply on the first control plane, and node on any other.
// It then restarts the kubelet in the new version.
func (u upgrade) UpgradeNode(ctx context.Context, n state.Container, first bool, balancer netip.Addr) error {
	if err := u.From.Programs(ctx, n, "kubeadm"); err != nil {
		return err
	}
	// As in a create, the preflight checks judge a machine and not a container.
	args := []string{"kubeadm", "node", "--ignore-preflight-errors=all"}
	if first {
		args = []string{"kubeadm", "apply", u.Version, "--yes", "--ignore-preflight-errors=all", "--allow-experimental-upgrades"}
	}
	// Their trial Job takes up to 15 s. The phase can be skipped from 1.32.
	if state.Minor(u.Version) >= 32 {
		args = append(args, "--skip-phases=preflight")
	}
	if folder, err := patchesFolder(ctx, n); err != nil {
		return err
	} else if folder != "" {
		args = append(args, "--patches="+folder)
	}
	proxy, err := upgradeProxy(ctx, u.Record, n)
	if err != nil {
		return err
	}
	run := func(args ...string) error {
		return n.Run(ctx, node.Command{Args: nodefs.Script("upgrade", args...), Env: proxy})
	}
	if balancer.IsValid() {
		if err := run("refuse", balancer.String()); err != nil {
			return err
		}
	}
	if err := run(args...); err != nil {
		return err
	}
	if err := u.From.Programs(ctx, n, "kubelet", "kubectl"); err != nil {
		return err
	}
	if err := n.WriteFiles(ctx, node.File{Path: nodefs.KindVersion, Mode: 0o644, Data: []byte(u.Version)}); err != nil {
		return err
	}
	if err := run("kubelet"); err != nil || n.Role != state.ControlPlane {
		return err
	}
	if err := u.AwaitAPIServer(ctx, n); err != nil || !balancer.IsValid() {
		return err
	}
	return run("accept", balancer.String())
}

var documentSeparator = regexp.MustCompile(`(?m)^---$`)

// patchesFolder returns the folder of the user's patches of static pods and the kubelet, which kubeadm does not remember.
func patchesFolder(ctx context.Context, n node.Node) (string, error) {
	documents, err := n.ReadFile(ctx, nodefs.KubeadmConfig)
	if err != nil {
		return "", err
	}
	for _, document := range documentSeparator.Split(string(bytes.TrimSpace(documents)), -1) {
		var settings struct{ Patches struct{ Directory string } }
		if err := yaml.Unmarshal([]byte(document), &settings); err != nil || settings.Patches.Directory != "" {
			return settings.Patches.Directory, err
		}
	}
	return "", nil
}

// AdjustAddons gives kube-proxy and CoreDNS kjoin's settings again, after kubeadm has replaced them.
func (u upgrade) AdjustAddons(ctx context.Context, api kube.API) error {
	if err := api.Create(ctx, []runtime.Object{distro.OuterCorefile()}); err != nil {
		return err
	}
	return api.EditAddons(ctx, distro.AdjustAddon)
}
