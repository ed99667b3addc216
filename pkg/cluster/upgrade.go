package cluster

import (
	"context"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/upgrade"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// UpgradeOptions say what to upgrade to what. Set one of KubernetesVersion and Image.
type UpgradeOptions struct {
	// KubernetesVersion is a full or a minor version, as in a config.
	KubernetesVersion string
	// Image is a node image, whose programs and container images the nodes get.
	Image string
	// Nodes are those to upgrade. None is all of them.
	Nodes []string
	// Wait is the time limit for each node. 0 is five minutes.
	Wait time.Duration
}

// Upgrade runs kubeadm upgrade on the control planes, one at a time, and then drains and
// upgrades each worker. It returns the names of the nodes that were behind, once the cluster is
// usable. A downgrade, a skipped minor version, and a skew that Kubernetes forbids fail with
// [ErrRefused] and change nothing. After any other failure, or when ctx is cancelled, the
// cluster returns to a snapshot that Upgrade has taken first. The state that this discards is
// kept as another snapshot, which the error names.
func (c *Cluster) Upgrade(ctx context.Context, options UpgradeOptions) ([]string, error) {
	defer nodeimage.Use()()
	to, err := wantedVersion(options.KubernetesVersion, options.Image)
	if err == nil && to == (nodeimage.Wanted{}) {
		err = failure.Errorf(ErrInvalid, "name a Kubernetes version or a node image to upgrade to")
	}
	if err != nil {
		return nil, err
	}
	return upgrade.Cluster(ctx, c.provider.backend, c.name, upgrade.Options{To: to, Nodes: options.Nodes, Wait: options.Wait})
}

// wantedVersion checks a version or an image as a config's. Both may be empty.
func wantedVersion(version, image string) (nodeimage.Wanted, error) {
	if version != "" && image != "" {
		return nodeimage.Wanted{}, failure.Errorf(ErrInvalid, "both a Kubernetes version and a node image are named; name one")
	}
	resolved, _, err := (&config.Cluster{KubernetesVersion: version, Nodes: []config.Node{{Role: config.ControlPlane, Image: image}}}).Resolve()
	if err != nil || version == "" {
		return nodeimage.Wanted{Image: image}, err
	}
	return nodeimage.Wanted{Version: resolved.KubernetesVersion}, nil
}
