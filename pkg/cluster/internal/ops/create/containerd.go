package create

import (
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/containerd"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// checkMountedContainerdConfig refuses containerd patches that a mount would hide.
// config.Resolve does not make this check, because the configs that earlier releases stored must still resolve.
func checkMountedContainerdConfig(cfg *config.Cluster, events event.Sink) error {
	at := slices.IndexFunc(cfg.Nodes, func(n config.Node) bool { return machine.Spec{Config: n}.MountsContainerdConfig() })
	switch {
	case at < 0:
	case len(cfg.ContainerdConfigPatches)+len(cfg.ContainerdConfigPatchesJSON6902) > 0:
		return failure.WithFix(
			failure.Errorf(failure.ErrInvalid, "nodes[%d].extraMounts covers %s, so the containerd patches would have no effect there", at, containerd.ConfigFile),
			"write the patches' settings in the file that you mount, or mount only what you need, such as /etc/containerd/certs.d")
	case len(cfg.Registries) > 0 || cfg.LocalRegistry != nil || cfg.PullCache != nil:
		// This is only a warning, because the user's file may have these settings already.
		events.Warnf("nodes[%d].extraMounts covers %s: that node uses the cluster's registries only if your file has their logins, and %s in its config_path",
			at, containerd.ConfigFile, containerd.HostsDir)
	}
	return nil
}
