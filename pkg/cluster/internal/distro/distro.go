// Package distro is the interface between the commands and the ways of installing Kubernetes
// on nodes. Each of those is a folder below this one, and package known lists them.
package distro

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/node"
)

// Kind is a way of installing Kubernetes.
type Kind interface {
	// Version returns the version of Kubernetes that a resolved config leads to, or "" for the default.
	Version(*config.Cluster) (string, error)
	// Facts applies the user's patches for each node, and returns an error for what is wrong. It needs no engine.
	Facts(Request) (Facts, error)
	// RevokeTokens closes the cluster to the nodes of a Request.
	RevokeTokens(context.Context, kube.API, Request) error
	// ConfigFile is the path of the configuration that a node was installed with.
	ConfigFile() string
	// Open returns the Driver of a cluster whose Record holds the Distribution of its Facts.
	Open(*state.Record) (Driver, error)
}

// Driver works on the nodes of one cluster.
type Driver interface {
	Reconfigurer
	// Init adds the steps that install the bootstrap node of a new cluster.
	Init(s Setup, spec machine.Spec, booted plan.Result[state.Container], options InitOptions) (BootstrapNode, NodeSteps)
	// Join adds the steps that join some nodes, and the step that revokes the tokens afterwards.
	Join(s Setup, to BootstrapNode, specs []machine.Spec, booted []plan.Result[state.Container]) (nodes []NodeSteps, revoked *plan.Step)
	// AbortJoin keeps a node from adding a member to etcd, if it has not yet.
	AbortJoin(context.Context, node.Node)
	// RevokeLeftoverTokens revokes those that a killed command may have left.
	RevokeLeftoverTokens(context.Context, kube.API) error

	// AdminKubeconfig is the path of the administrator's kubeconfig on each control plane.
	AdminKubeconfig() string
	// ForClients returns the credentials from that file in a form that every client reads.
	ForClients(ctx context.Context, controlPlane state.Container, entry kubeconfig.Entry) (kubeconfig.Entry, error)
	// APICertificate is the path of the API server's certificate on each control plane.
	APICertificate() string
	// HasKubeProxy reports whether the cluster was created with kube-proxy.
	HasKubeProxy() bool
	// HasLocalEtcd reports whether each control plane runs a member of etcd, and Etcd returns a client of that.
	HasLocalEtcd() bool
	Etcd(controlPlane state.Container) etcd.Client
	// KeysOfNodes returns what starts, after /registry/, the keys of the objects in which the distribution
	// tracks the nodes. A reset leaves those alone.
	KeysOfNodes() []string

	// RenewCertificates renews those certificates of a running node that have expired or soon will.
	RenewCertificates(ctx context.Context, n state.Container, controlPlanes []state.Container) (Renewal, error)
	// SignKubeletCertificate gives a node's kubelet a serving certificate from the cluster's CA, for the node's addresses.
	// If that has changed the certificate, a kubelet that runs must be restarted.
	SignKubeletCertificate(ctx context.Context, n, controlPlane state.Container) (changed bool, _ error)
	// Readdress changes the addresses in the settings and the certificates of a node that is not running.
	Readdress(ctx context.Context, n state.Container, move network.Move) error
	// AwaitReaddressed waits until such a node, which has reported its new address, works as before.
	AwaitReaddressed(ctx context.Context, api kube.API, objectName string) error
	// ChangeProxy gives a control plane that is not running the cluster's proxy, in place of the one that it had.
	ChangeProxy(ctx context.Context, n state.Container, before state.Proxy) error
	// Upgrader returns an error if the distribution's nodes cannot change their version.
	Upgrader() (func(Upgrade) UpgradeSteps, error)
}

// Distribution is the Kubernetes of one cluster.
type Distribution struct {
	Kind
	Driver
	Record *state.Record
	Dial   kube.Dialer
}

// Factory returns what makes the cluster's nodes. They first reach the API at the control plane of a slot.
func (d Distribution) Factory(bootstrapSlot int) machine.Factory {
	return machine.Factory{
		Record: d.Record, BootstrapSlot: bootstrapSlot, KubeProxy: d.HasKubeProxy(), Kubeconfig: d.AdminKubeconfig(),
	}
}

// Credentials reads the administrator's credentials from a control plane.
func (d Distribution) Credentials(ctx context.Context, controlPlane node.Node) (kubeconfig.Entry, error) {
	data, err := controlPlane.ReadFile(ctx, d.AdminKubeconfig())
	if err != nil {
		return kubeconfig.Entry{}, err
	}
	return kubeconfig.Parse(data)
}

// Connect returns the API of one control plane, which may not be serving yet.
func (d Distribution) Connect(ctx context.Context, controlPlane state.Container) (kube.API, error) {
	credentials, err := d.Credentials(ctx, controlPlane)
	if err != nil {
		return nil, err
	}
	return d.Dial(controlPlane, credentials)
}

// AwaitAPIServer waits until a control plane's own API server is ready.
func (d Distribution) AwaitAPIServer(ctx context.Context, controlPlane state.Container) error {
	return d.awaitServer(ctx, controlPlane, kube.API.AwaitReady)
}

// AwaitAPIAnswer waits until a control plane's own API server answers, which is seconds before it is ready.
func (d Distribution) AwaitAPIAnswer(ctx context.Context, controlPlane state.Container) error {
	return d.awaitServer(ctx, controlPlane, kube.API.AwaitServing)
}

func (d Distribution) awaitServer(
	ctx context.Context, controlPlane state.Container, await func(kube.API, context.Context) error,
) error {
	var api kube.API
	err := retry.Until(ctx, 500*time.Millisecond, func() (err error) {
		// The node's kubeconfig may not have been written yet.
		if api, err = d.Connect(ctx, controlPlane); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return retry.Stop(err)
		}
		return err
	})
	if err != nil {
		return err
	}
	defer api.Close()
	return await(api, ctx)
}

// SignKubelet gives a kubelet that runs a serving certificate from the cluster's CA.
func (d Distribution) SignKubelet(ctx context.Context, n, controlPlane state.Container) error {
	if changed, err := d.SignKubeletCertificate(ctx, n, controlPlane); !changed || err != nil {
		return err
	}
	return n.Run(ctx, node.Command{Args: []string{"systemctl", "try-restart", "kubelet"}})
}

// Renewal says what RenewCertificates has found on one node.
type Renewal struct {
	// Now is the node's time when its certificates were read.
	Now time.Time
	// Renewed counts the certificates that were replaced. If any was, the kubelet and the
	// control plane were restarted. Expiry is when the first of them ran out, or would have.
	Renewed int
	Expiry  time.Time
	// Warnings name the certificates that run out and that kjoin cannot renew.
	Warnings []string
}

// Date formats the end of a certificate.
func Date(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
