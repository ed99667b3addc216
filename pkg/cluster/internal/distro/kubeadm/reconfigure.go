package kubeadm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster/create/actions"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/internal/patch"
	"github.com/kjoin/kjoin/pkg/internal/printed"
	"github.com/kjoin/kjoin/pkg/kubeadm"
	"github.com/kjoin/kjoin/pkg/node"
)

// restartOrder has the programs that restart together. Each group would back off while an earlier one is down.
var restartOrder = [][]string{{etcdProgram, apiServer}, {controllerManager, scheduler, kubelet}}

// Reconfigure implements distro.Reconfigurer.
func (d driver) Reconfigure(
	ctx context.Context, cluster distro.Distribution, r distro.Request, n state.Container, programs []string,
) error {
	if err := d.generate(ctx, cluster, r, n, programs); err != nil {
		return err
	}
	install := func(changed, others []string) error {
		return n.Run(ctx, node.Command{Args: nodefs.Script("reconfigure", "install", strings.Join(changed, " "), strings.Join(others, " "))})
	}
	// A kubelet that is down may need its new settings before any other program can start.
	first := []string{"flags"}
	if slices.Contains(programs, kubelet) {
		var err error
		if first, err = distro.Down(ctx, n, kubelet); err != nil {
			return err
		}
	}
	if err := install(first, nil); err != nil || len(programs) == 0 {
		return err
	}
	for i, group := range restartOrder {
		changed := slices.DeleteFunc(slices.Clone(group), func(program string) bool { return !slices.Contains(programs, program) })
		// The others may have crashed while an earlier attempt had the API server or etcd down.
		err := install(changed, group)
		if err == nil && len(changed) > 0 {
			err = distro.AwaitListening(ctx, n, changed...)
		}
		if err == nil && i == 0 && n.Role == state.ControlPlane {
			err = cluster.AwaitAPIServer(ctx, n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// generate has kubeadm write the programs' files aside.
func (d driver) generate(
	ctx context.Context, cluster distro.Distribution, r distro.Request, n state.Container, programs []string,
) error {
	spec := r.SpecOf(n)
	docs, err := d.documentsOf(r, spec)
	if err != nil {
		return err
	}
	if err := d.writeDocuments(ctx, r, n); err != nil {
		return err
	}
	if slices.Contains(programs, apiServer) {
		if err := d.updateCertificateNames(ctx, cluster, n, docs); err != nil {
			return err
		}
	}
	config, err := docs.forInit(spec, network.Of(d.record).NodeIPs(n.Slot)[0])
	if err != nil {
		return err
	}
	phases := "kubelet-start"
	if slices.ContainsFunc(programs, func(program string) bool { return strings.HasPrefix(program, "kube-") }) {
		phases += ",control-plane all"
	}
	if slices.Contains(programs, etcdProgram) {
		phases += ",etcd local"
	}
	var output bytes.Buffer
	err = n.Run(ctx, node.Command{
		Args:  nodefs.Script("reconfigure", append([]string{"generate", phases, d.facts.CertificatesDir}, nodefs.Program("kubeadm")...)...),
		Stdin: bytes.NewReader(config), Stdout: &output,
	})
	// The command line holds a whole script.
	if exit, ok := errors.AsType[*node.ExitError](err); ok {
		return fmt.Errorf("kubeadm refuses its new config: %s", exit.Output)
	}
	return err
}

// writeDocuments replaces the node's copies of its config, which upgrades and users' scripts read.
func (d driver) writeDocuments(ctx context.Context, r distro.Request, n state.Container) error {
	in := d.inputOf(r, r.SpecOf(n))
	ca, err := n.ReadFile(ctx, d.facts.CertificatesDir+"/ca.crt")
	if err == nil {
		in.CAHash, err = pki.Pin(ca)
	}
	// A worker may have the CA at another path. The hash serves only a join by hand.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return actions.RewriteConfig(ctx, n, in)
}

// updateCertificateNames gives the API server's certificate the names that kubeadm would. The server reads it again by itself.
func (d driver) updateCertificateNames(ctx context.Context, cluster distro.Distribution, n state.Container, docs documents) error {
	file := node.File{Path: cluster.APICertificate(), Mode: 0o644}
	content, err := n.ReadFile(ctx, file.Path)
	if err != nil {
		return err
	}
	leaf, err := pki.Leaf(content)
	if err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	layout := network.Of(d.record)
	endpoint, _, _ := net.SplitHostPort(patch.Get[string](docs.cluster, "controlPlaneEndpoint"))
	domain := cmp.Or(patch.Get[string](docs.cluster, "networking", "dnsDomain"), "cluster.local")
	names := []string{
		docs.output.RegisteredName, n.Name(), endpoint,
		"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + domain,
		layout.ServiceSubnets[0].Addr().Next().String(), layout.NodeIPs(n.Slot)[0].String(),
	}
	for _, name := range patch.Get[patch.List](docs.cluster, "apiServer", "certSANs") {
		names = append(names, fmt.Sprint(name))
	}
	if !pki.SetNames(leaf, state.Union(names)) {
		return nil
	}
	ca, err := d.readAuthority(ctx, "ca", []state.Container{n})
	// kubeadm too leaves a certificate alone that the user has brought.
	if err != nil || ca == nil || !ca.Issued(leaf) {
		return err
	}
	certificate, err := ca.Renew(leaf, leaf.NotBefore)
	if err != nil {
		return err
	}
	file.Data = pki.ReplaceLeaf(content, certificate)
	return n.WriteFiles(ctx, file)
}

// Publish implements distro.Reconfigurer.
func (d driver) Publish(
	ctx context.Context, cluster distro.Distribution, r distro.Request, nodes []state.Container, shared []string,
) (written []string, _ error) {
	if err := plan.Each(nodes, func(n state.Container) error { return d.writeDocuments(ctx, r, n) }); err != nil {
		return nil, err
	}
	out, err := kubeadm.Render(d.inputOf(r, r.SpecOf(nodes[0])))
	if err != nil {
		return nil, err
	}
	if upload := out.Commands.UploadConfig; upload != nil {
		written = []string{clusterConfigMap, kubeletConfigMap}
		if err := nodes[0].Run(ctx, node.Command{Args: append([]string{nodefs.Kubeadm}, upload...)}); err != nil {
			return nil, err
		}
	}
	if !slices.Contains(shared, distro.KubeProxy) {
		return written, nil
	}
	return append(written, distro.KubeProxy), publishProxy(ctx, cluster, nodes[0], out.Commands.PrintAddons[0])
}

// publishProxy changes only kube-proxy's settings. kubeadm's phase would also replace its DaemonSet.
func publishProxy(ctx context.Context, cluster distro.Distribution, via state.Container, printAddon []string) error {
	manifest, err := printed.Addon(ctx, via, printAddon)
	if err != nil {
		return err
	}
	objects, err := kube.Decode(manifest)
	if err != nil {
		return err
	}
	api, err := cluster.Connect(ctx, via)
	if err != nil {
		return err
	}
	defer api.Close()
	return api.EditConfigMap(ctx, metav1.NamespaceSystem, distro.KubeProxy, func(data map[string]string) error {
		for _, object := range objects {
			if wanted, ok := object.(*corev1.ConfigMap); ok {
				data["config.conf"] = wanted.Data["config.conf"]
			}
		}
		return nil
	})
}
