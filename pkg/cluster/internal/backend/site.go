// Package access opens a cluster that exists: its API, its etcd and its kubeconfig.
package backend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Backend is an engine, and what it takes to work with the clusters on it.
type Backend struct {
	Engine engine.Engine
	Host   engine.Info
	Events event.Sink
	Images nodeimage.Builder
	Dial   kube.Dialer
	// SigningKey, if set, stands in for pki.SigningKey, which is slow.
	SigningKey func() (private, public []byte, err error)
}

// Cluster is a cluster whose creation has finished.
type Cluster struct {
	Backend
	*state.Cluster
	Record *state.Record
	// Finished are its nodes, less any that an interrupted command left half-made.
	Finished []state.Container
	// halfMade is a load balancer that such a command left. It is not among the Containers.
	halfMade []state.Container
}

// Open finds a cluster, and refuses one whose creation has not finished.
func (s Backend) Open(ctx context.Context, name string) (*Cluster, error) {
	found, err := state.Find(ctx, s.Engine, name)
	if err != nil {
		return nil, err
	}
	cluster := &Cluster{Backend: s, Cluster: found}
	if cluster.Record, err = found.Record(ctx, s.Engine); err != nil {
		return nil, err
	}
	if cluster.Finished, err = found.Finished(ctx, s.Engine); err != nil {
		return nil, err
	}
	// Create finishes its control planes last.
	if len(cluster.Finished) == 0 || cluster.Finished[0].Role != state.ControlPlane {
		return nil, found.ErrIncomplete()
	}
	if cluster.halfMade, err = found.DropHalfMadeBalancer(ctx, s.Engine); err != nil {
		return nil, err
	}
	return cluster, nil
}

// Change runs a command that changes a cluster, with the cluster locked. The
// command may take as long as limit, and a little longer to undo itself.
func (s Backend) Change(ctx context.Context, name, command string, limit time.Duration, change func(*Cluster) error) error {
	found, err := state.Find(ctx, s.Engine, name)
	if err != nil {
		return err
	}
	unlock, err := found.Lock(ctx, s.Engine, command, limit+2*time.Minute)
	if err != nil {
		return err
	}
	defer unlock()
	// What was found before the lock was held may be out of date.
	cluster, err := s.Open(ctx, name)
	if err != nil {
		return err
	}
	// With the lock held, no command can still be making it.
	if err := plan.Each(cluster.halfMade, func(c state.Container) error { return s.Engine.Remove(ctx, c.ID) }); err != nil {
		return err
	}
	return change(cluster)
}

// AdminConf is kubeadm's kubeconfig for administrators, on each control plane.
const AdminConf = "/etc/kubernetes/admin.conf"

// Credentials reads the administrator's credentials from a control plane.
func (s Backend) Credentials(ctx context.Context, container string) (kubeconfig.Entry, error) {
	data, err := s.Engine.ReadFile(ctx, container, AdminConf)
	if err != nil {
		return kubeconfig.Entry{}, err
	}
	return kubeconfig.Parse(data)
}

// APIOf returns the API of one control plane, which may not be serving yet.
func (s Backend) APIOf(ctx context.Context, container string) (kube.API, error) {
	credentials, err := s.Credentials(ctx, container)
	if err != nil {
		return nil, err
	}
	return s.Dial(s.Engine, container, credentials)
}

// ControlPlanes returns the finished control planes that are up, but for some.
func (c *Cluster) ControlPlanes(except ...string) []state.Container {
	return slices.DeleteFunc(slices.Clone(c.Finished), func(node state.Container) bool {
		return node.Role != state.ControlPlane || !node.Up() || slices.Contains(except, node.Name)
	})
}

// readyTimeout is how long a control plane that runs gets to say that it is ready.
const readyTimeout = 10 * time.Second

// API returns the API of the first control plane that is ready, but for some.
func (c *Cluster) API(ctx context.Context, except ...string) (kube.API, state.Container, error) {
	var failures error
	for _, node := range c.ControlPlanes(except...) {
		api, err := c.APIOf(ctx, node.ID)
		if err == nil {
			readyCtx, cancel := deadline.Within(ctx, readyTimeout)
			err = api.AwaitReady(readyCtx)
			cancel()
			if err == nil {
				return api, node, nil
			}
			api.Close()
		}
		if ctx.Err() != nil {
			return nil, node, context.Cause(ctx)
		}
		failures = errors.Join(failures, fmt.Errorf("%s: %w", node.Name, err))
	}
	if failures == nil {
		failures = errors.New("none is running")
	}
	return nil, state.Container{}, failure.WithFix(failure.Errorf(failure.ErrRefused, "no control plane of the cluster %q is ready: %w", c.Name, failures),
		"run `kjoin start cluster --name "+c.Name+"`")
}

// Etcd returns a client of the etcd member on a control plane.
func Etcd(e engine.Engine, record *state.Record, container string, slot int) etcd.Client {
	return etcd.Client{Engine: e, Container: container, Address: record.Pods().NodeIPs(slot)[0], PKI: record.Facts.CertificatesDir}
}

// NodeName returns the name of a container's Node object, which a patch may
// have set, and whether there is one.
func NodeName(nodes []kube.Node, container state.Container) (string, bool) {
	for _, node := range nodes {
		if node.Name == container.Name {
			return node.Name, true
		}
	}
	for _, node := range nodes {
		if len(node.Addresses) > 0 && slices.Contains(container.Addresses, node.Addresses[0]) {
			return node.Name, true
		}
	}
	return container.Name, false
}
