package kubeadm

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kjoin/kjoin/pkg/cluster/create/actions"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// printAddons returns kube-proxy and CoreDNS, adjusted before any of their pods exists.
func (s setup) printAddons(ctx context.Context, bootstrap actions.Bootstrap) ([]runtime.Object, error) {
	manifests, err := bootstrap.Addons(ctx)
	if err != nil {
		return nil, err
	}
	objects, err := kube.Decode(append(manifests, nodefs.Embedded("manifests/node-reader.yaml")[0].Data...))
	if err != nil {
		return nil, fmt.Errorf("kubeadm's manifests of the add-ons: %w", err)
	}
	for _, object := range objects {
		distro.AdjustAddon(object)
	}
	if s.facts.Skips("addon/coredns") {
		return objects, nil
	}
	return append(objects, distro.OuterCorefile()), nil
}
