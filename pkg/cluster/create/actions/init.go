package actions

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/internal/printed"
	"github.com/kjoin/kjoin/pkg/kubeadm"
	"github.com/kjoin/kjoin/pkg/node"
)

const (
	kubeletConf = "/etc/kubernetes/kubelet.conf"
	// The kubelet rotates the certificate that currentKubeletCert links to. Before
	// the kubelet first starts, the node links it to firstKubeletCert.
	firstKubeletCert   = kubeletPKI + "kubelet-client-first.pem"
	currentKubeletCert = kubeletPKI + "kubelet-client-current.pem"
)

// Bootstrap is a control plane on which kubeadm init has begun. Its methods run the
// remaining phases, which may overlap. All but Addons need an API server that answers.
type Bootstrap struct {
	// Kubeconfig has every right from the moment that the API server answers.
	Kubeconfig []byte

	node           node.Node
	commands       kubeadm.Commands
	kubeconfigPath string
}

// Init runs the first phases of kubeadm init on a node that Config has prepared. It
// makes the certificates, and starts the kubelet with etcd and the API server.
func Init(ctx context.Context, n node.Node, config kubeadm.Output) (Bootstrap, error) {
	b := Bootstrap{node: n, commands: config.Commands}
	keys, err := runInit(ctx, n, config)
	if err != nil {
		return b, err
	}
	files, err := keys.earlyFiles()
	if err != nil {
		return b, err
	}
	if err := startKubelet(ctx, n, files); err != nil {
		return b, err
	}
	if files, err = keys.lateFiles(); len(files) > 0 {
		err = n.WriteFiles(ctx, files...)
	}
	if err != nil {
		return b, err
	}
	// From Kubernetes 1.29, admin.conf has no rights until MarkControlPlane.
	for _, b.kubeconfigPath = range []string{"/etc/kubernetes/super-admin.conf", "/etc/kubernetes/admin.conf"} {
		if b.Kubeconfig, err = n.ReadFile(ctx, b.kubeconfigPath); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return b, err
}

// runInit returns the keys and certificates that are yet to be replaced. There are none unless
// the node comes with RSA keys, and no patch chooses other keys.
func runInit(ctx context.Context, n node.Node, config kubeadm.Output) (draft, error) {
	keyed, _ := n.(pki.KeyedNode)
	if keyed.NewKey == nil || config.DraftConfig == nil {
		return draft{}, runKubeadm(ctx, n, config.Commands.Init)
	}
	var output bytes.Buffer
	err := n.Run(ctx, node.Command{
		Args:   append([]string{nodefs.Kubeadm}, config.Commands.Init...),
		Env:    []string{nodefs.EnvConfig + "=" + nodefs.DraftConfig},
		Stdout: &output,
	})
	if err != nil {
		return draft{}, err
	}
	return readDraft(ctx, n, config.Facts.CertificatesDir, output.Bytes(), keyed.NewKey)
}

// startKubelet replaces the phase kubelet-finalize. kubeadm embeds the kubelet's
// first certificate in kubelet.conf, and later restarts the kubelet to make it use the
// one that it rotates. Moving the certificate before the first start saves the restart.
// It writes some more files with it, among which kubelet.conf may be.
func startKubelet(ctx context.Context, n node.Node, files []node.File) error {
	at := slices.IndexFunc(files, func(file node.File) bool { return file.Path == kubeletConf })
	if at < 0 {
		conf, err := n.ReadFile(ctx, kubeletConf)
		if err != nil {
			return err
		}
		at, files = len(files), append(files, secret(kubeletConf, conf))
	}
	conf, pair, err := kubeconfig.UseCertificateFile(files[at].Data, currentKubeletCert)
	if err != nil {
		return err
	}
	files = slices.Delete(files, at, at+1)
	if pair != nil {
		files = append(files, secret(firstKubeletCert, pair), secret(kubeletConf, conf))
	}
	if err := n.WriteFiles(ctx, files...); err != nil {
		return err
	}
	return n.Run(ctx, node.Command{Args: nodefs.Script("start-kubelet")})
}

// StartControllers starts the controller manager and the scheduler.
func (b Bootstrap) StartControllers(ctx context.Context) error {
	return runKubeadm(ctx, b.node, b.commands.StartControllers)
}

// UploadConfig publishes the configuration that joining nodes download.
func (b Bootstrap) UploadConfig(ctx context.Context) error {
	return b.runAsSuperAdmin(ctx, b.commands.UploadConfig)
}

// AllowJoins publishes the cluster's CA, and gives bootstrap tokens their RBAC roles.
func (b Bootstrap) AllowJoins(ctx context.Context) error {
	return b.runAsSuperAdmin(ctx, b.commands.AllowJoins)
}

// runAsSuperAdmin lets a phase run before the API server has set up RBAC.
func (b Bootstrap) runAsSuperAdmin(ctx context.Context, args []string) error {
	if args == nil {
		return nil
	}
	return runKubeadm(ctx, b.node, append(slices.Clip(args), "--kubeconfig="+b.kubeconfigPath))
}

// MarkControlPlane labels and taints the node, which must have registered. kubeadm
// also grants admin.conf its RBAC role here.
func (b Bootstrap) MarkControlPlane(ctx context.Context) error {
	return runKubeadm(ctx, b.node, b.commands.MarkControlPlane)
}

// Addons returns the manifests of kube-proxy and CoreDNS, and creates nothing.
func (b Bootstrap) Addons(ctx context.Context) ([]byte, error) {
	var manifests []byte
	for _, args := range b.commands.PrintAddons {
		manifest, err := printed.Addon(ctx, b.node, args)
		if err != nil {
			return nil, err
		}
		manifests = slices.Concat(manifests, manifest, []byte("\n---\n"))
	}
	return manifests, nil
}
