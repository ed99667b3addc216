// Package distro is the only internal package that knows how Kubernetes is installed
// on the nodes, which is with kubeadm: where its files are, and in what order the
// functions of package actions run.
package distro

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/kubeadm"
	"github.com/kjoin/kjoin/pkg/node"
)

const name = "kubeadm"

const (
	// AdminKubeconfig is the administrator's kubeconfig on each control plane.
	AdminKubeconfig = "/etc/kubernetes/admin.conf"
	// ConfigFile is the configuration that a node was installed with.
	ConfigFile = nodefs.KubeadmConfig
)

// settings is what a cluster's Record stores for the distribution.
type settings struct {
	SkipPhases         []string `json:"skipPhases,omitempty"`
	ExternalEtcd       bool     `json:"externalEtcd,omitempty"`
	CertificatesDir    string   `json:"certificatesDir"`
	CustomSigning      bool     `json:"customSigning,omitempty"`
	ServingCertificate string   `json:"servingCertificate,omitempty"`
}

// Distribution is the Kubernetes of one cluster.
type Distribution struct {
	record *state.Record
	facts  kubeadm.Facts
	dial   kube.Dialer
}

// Open returns the Distribution that a Record describes.
func Open(record *state.Record, dial kube.Dialer) (Distribution, error) {
	if record.Distribution.Name != name {
		return Distribution{}, failure.WithFix(failure.Errorf(failure.ErrRefused, "the cluster %q runs the distribution %q, which this kjoin does not know",
			record.Name, record.Distribution.Name), "upgrade kjoin")
	}
	var stored settings
	err := json.Unmarshal(record.Distribution.Settings, &stored)
	return Distribution{record: record, dial: dial, facts: kubeadm.Facts{
		SkipPhases: stored.SkipPhases, ExternalEtcd: stored.ExternalEtcd, CertificatesDir: stored.CertificatesDir,
		CustomSigning: stored.CustomSigning, ServingCertificate: stored.ServingCertificate,
	}}, err
}

// HasKubeProxy reports whether the cluster was created with kube-proxy.
func (d Distribution) HasKubeProxy() bool { return !d.facts.Skips("addon/kube-proxy") }

// HasLocalEtcd reports whether each control plane runs a member of etcd.
func (d Distribution) HasLocalEtcd() bool { return !d.facts.ExternalEtcd }

// Etcd returns a client of the etcd member on a control plane.
func (d Distribution) Etcd(controlPlane state.Container) etcd.Client {
	folder := d.facts.CertificatesDir + "/etcd/"
	return etcd.Client{
		Node: controlPlane, Address: network.Of(d.record).NodeIPs(controlPlane.Slot)[0],
		CA: folder + "ca.crt", Cert: folder + "healthcheck-client.crt", Key: folder + "healthcheck-client.key",
	}
}

// Credentials reads the administrator's credentials from a control plane.
func (d Distribution) Credentials(ctx context.Context, controlPlane node.Node) (kubeconfig.Entry, error) {
	data, err := controlPlane.ReadFile(ctx, AdminKubeconfig)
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
	return d.dial(controlPlane, credentials)
}

// AwaitAPIServer waits until a control plane's own API server is ready.
func (d Distribution) AwaitAPIServer(ctx context.Context, controlPlane state.Container) error {
	var api kube.API
	err := retry.Until(ctx, 500*time.Millisecond, func() (err error) {
		// kubeadm may not have written the node's kubeconfig yet.
		if api, err = d.Connect(ctx, controlPlane); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return retry.Stop(err)
		}
		return err
	})
	if err != nil {
		return err
	}
	defer api.Close()
	return api.AwaitReady(ctx)
}

// AbortJoin ends a join that is under way on a node.
func AbortJoin(ctx context.Context, n node.Node) {
	// pkill fails where there is nothing to end.
	_ = n.Run(ctx, node.Command{Args: []string{"pkill", "-KILL", "-x", "kubeadm"}})
}
