// Package k0s installs Kubernetes with k0s. Every control plane is a controller that also runs
// a kubelet, and k0s uses the node's containerd, so images and registries work as they do with kubeadm.
package k0s

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

const name = "k0s"

// Where k0s and its files are on a node. images/node/scripts/k0s has some of these too.
const (
	program    = "/var/lib/kjoin/k0s"
	configFile = "/etc/kjoin/k0s.yaml"
	tokenFile  = "/etc/kjoin/k0s-token"
	dataFolder = "/var/lib/k0s"
	pkiFolder  = dataFolder + "/pki"
)

// settings is what a cluster's Record stores for the distribution.
type settings struct {
	KubeProxy bool `json:"kubeProxy"`
}

// Kind is k0s.
type Kind struct{}

// ConfigFile implements distro.Kind.
func (Kind) ConfigFile() string { return configFile }

// Open implements distro.Kind.
func (Kind) Open(record *state.Record) (distro.Driver, error) {
	d := driver{record: record}
	err := json.Unmarshal(record.Distribution.Settings, &d.settings)
	return d, err
}

type driver struct {
	record   *state.Record
	settings settings
}

func (driver) AdminKubeconfig() string { return pkiFolder + "/admin.conf" }

// ForClients has nothing to change: k0s's keys are RSA.
func (driver) ForClients(_ context.Context, _ state.Container, entry kubeconfig.Entry) (kubeconfig.Entry, error) {
	return entry, nil
}

func (driver) APICertificate() string { return pkiFolder + "/server.crt" }

func (d driver) HasKubeProxy() bool { return d.settings.KubeProxy }

func (driver) HasLocalEtcd() bool { return true }

func (d driver) Etcd(controlPlane state.Container) etcd.Client {
	return etcd.Client{
		Node: controlPlane, Address: network.Of(d.record).NodeIPs(controlPlane.Slot)[0], LoopbackOnly: true, Supervisor: name,
		CA: pkiFolder + "/etcd/ca.crt", Cert: pkiFolder + "/apiserver-etcd-client.crt", Key: pkiFolder + "/apiserver-etcd-client.key",
	}
}

func (driver) KeysOfNodes() []string {
	return []string{
		"autopilot.k0sproject.io/controlnodes/", "etcd.k0sproject.io/etcdmembers/",
		"leases/kube-node-lease/k0s-", "leases/k0s-autopilot/", "configmaps/kube-system/worker-config-",
	}
}

func (driver) AbortJoin(ctx context.Context, n node.Node) {
	// This fails on a node that has died, which joins nothing.
	_ = script(ctx, n, "abort-join")
}

func (d driver) Upgrader() (func(distro.Upgrade) distro.UpgradeSteps, error) {
	return nil, failure.WithFix(failure.Errorf(failure.ErrRefused, "the cluster %q runs k0s, whose nodes kjoin can neither upgrade nor add in another version", d.record.Name),
		"create a cluster with the k0s of that version")
}

// RenewCertificates renews nothing itself: a controller issues its certificates anew at each start.
// Where the old ones have expired, it waits for that.
func (d driver) RenewCertificates(ctx context.Context, n state.Container, _ []state.Container) (distro.Renewal, error) {
	output, err := node.Output(ctx, n, "date", "+%s")
	if err != nil {
		return distro.Renewal{}, err
	}
	seconds, err := strconv.ParseInt(strings.TrimSpace(string(output)), 10, 64)
	renewal := distro.Renewal{Now: time.Unix(seconds, 0)}
	if err != nil || n.Role != state.ControlPlane {
		return renewal, err
	}
	return renewal, retry.Until(ctx, 500*time.Millisecond, func() error {
		entry, err := distro.Distribution{Driver: d}.Credentials(ctx, n)
		if err != nil {
			return retry.Stop(err)
		}
		if entry.Expired() {
			return errors.New("its certificates have expired, and k0s renews them only when the node is stopped and started")
		}
		return nil
	})
}

// ChangeProxy has nothing to change: k0s's programs inherit the container's variables.
func (driver) ChangeProxy(context.Context, state.Container, state.Proxy) error { return nil }

// Readdress leaves the certificates to k0s, and to AwaitReaddressed.
func (driver) Readdress(ctx context.Context, n state.Container, move network.Move) error {
	files, err := distro.MovedFiles(ctx, n, move, configFile, nodefs.Hosts, "/etc/systemd/system/k0s"+roleOf(n.Role == state.ControlPlane)+".service")
	if err != nil {
		return err
	}
	return n.WriteFiles(ctx, files...)
}

func (driver) AwaitReaddressed(ctx context.Context, api kube.API, objectName string) error {
	return api.AwaitKubelet(ctx, objectName)
}

// The roles, as k0s names them.
const (
	controller = "controller"
	worker     = "worker"
)

func roleOf(controlPlane bool) string {
	if controlPlane {
		return controller
	}
	return worker
}

func script(ctx context.Context, n node.Node, args ...string) error {
	return n.Run(ctx, node.Command{Args: nodefs.Script(name, args...)})
}

// SignKubeletCertificate has nothing to do: k0s's kubelets ask for such a certificate.
func (driver) SignKubeletCertificate(context.Context, state.Container, state.Container) (bool, error) {
	return false, nil
}
