package k0s

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"text/template"

	"k8s.io/apimachinery/pkg/runtime"

	embedded "github.com/kjoin/kjoin/images/node"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// createAddons creates CoreDNS and some more objects, and waits for k0s to create kube-proxy.
// k0s's own CoreDNS would be ready only after 30 s.
func (d driver) createAddons(ctx context.Context, api kube.API, controlPlane node.Node, options distro.InitOptions) error {
	names, err := node.Output(ctx, controlPlane, nodefs.Script(name, "coredns-image")...)
	if err != nil {
		return err
	}
	image, _, _ := strings.Cut(string(names), "\n")
	if image == "" {
		return errors.New("the node image holds no CoreDNS")
	}
	objects, err := d.dnsObjects(image)
	if err != nil {
		return err
	}
	if options.HoldDNS {
		kube.HoldDNS(objects)
	}
	if err := api.Create(ctx, append(objects, options.Addons...)); err != nil || !d.HasKubeProxy() {
		return err
	}
	if err := api.AwaitObject(ctx, "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"); err != nil {
		return err
	}
	return api.EditAddons(ctx, distro.AdjustAddon)
}

func (d driver) dnsObjects(image string) ([]runtime.Object, error) {
	dns, err := template.ParseFS(embedded.Files, "manifests/coredns.yaml")
	if err != nil {
		return nil, err
	}
	var manifest bytes.Buffer
	if err := dns.Execute(&manifest, map[string]string{"Image": image, "Domain": d.record.Ranges.DNSDomain, "Address": d.record.Ranges.ClusterDNS.String()}); err != nil {
		return nil, err
	}
	objects, err := kube.Decode(slices.Concat(manifest.Bytes(), []byte("---\n"), nodefs.Embedded("manifests/node-reader.yaml")[0].Data))
	for _, object := range objects {
		distro.AdjustAddon(object)
	}
	return append(objects, distro.OuterCorefile()), err
}
