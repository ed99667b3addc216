package stack

import (
	"context"
	"os"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/apply"
	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// Installer installs a Stack in one cluster. The caller must close it.
type Installer struct {
	*Stack
	Cluster *backend.Cluster
	// InUse says that the cluster has had pods before.
	InUse bool

	difference
	// changed has the objects that Install applies, and reloaded the names of the images that LoadImages has loaded.
	changed  map[manifest.Object]bool
	reloaded []string

	client     *apply.Client
	entry      kubeconfig.Entry
	disconnect context.CancelFunc
}

// connect reaches the API through the engine, for both this process and helm.
func (in *Installer) connect(ctx context.Context, via state.Container) error {
	entry, err := in.Cluster.Distro.Credentials(ctx, via)
	if err != nil {
		return err
	}
	ctx, in.disconnect = context.WithCancel(context.WithoutCancel(ctx))
	address, err := kube.Listen(ctx, via)
	if err != nil {
		return err
	}
	const name = "kjoin"
	entry.Server, entry.TLSServerName = "https://"+address, "kubernetes"
	in.entry = entry
	in.entry.Name = name
	config := entry.RESTConfig()
	config.QPS, config.UserAgent, config.WarningHandler = -1, name, rest.NoWarnings{}
	in.client = &apply.Client{Manager: name, WholeCluster: true}
	for _, a := range in.addons {
		if a.IngressClass != "" {
			in.client.IngressClasses = append(in.client.IngressClasses, a.IngressClass)
		}
		if a.GatewayClass != "" {
			in.client.GatewayClasses = append(in.client.GatewayClasses, a.GatewayClass)
		}
	}
	if in.client.Typed, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	in.client.Dynamic, err = dynamic.NewForConfig(config)
	return err
}

// withKubeconfig runs work with the path of a temporary kubeconfig for the connection.
func (in *Installer) withKubeconfig(work func(path string) error) error {
	data, err := in.entry.Marshal()
	if err != nil {
		return err
	}
	file, err := os.CreateTemp("", "kjoin-helm-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	path := pathWhileOpen(file)
	if _, err := file.Write(data); err != nil {
		return err
	}
	return work(path)
}

// Close ends the connection.
func (in *Installer) Close() {
	if in.disconnect != nil {
		in.disconnect()
	}
}
