package lifecycle

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create/actions"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// ShrinkOptions say how far deleting a node may go.
type ShrinkOptions struct {
	// Force accepts the loss of local volumes and of pods that will not be evicted.
	Force bool
	// Wait is the time limit; 0 is actions.DefaultWait.
	Wait time.Duration
}

// leaver is a node that is being deleted. Its container, or its Node object, may be gone.
type leaver struct {
	name         string
	container    state.Container
	object       string
	registered   bool
	controlPlane bool
	addresses    []netip.Addr
}

// drainable reports whether a kubelet is there to end the node's pods.
func (l leaver) drainable() bool { return l.registered && l.container.Up() }

func (l leaver) is(m etcd.Member) bool { return m.At(l.addresses) || m.Name == l.object }

type shrinker struct {
	*backend.Cluster
	ShrinkOptions
	api     kube.API
	via     state.Container
	leavers []leaver
}

// DeleteNodes takes nodes out of a cluster. It refuses before it changes anything.
func DeleteNodes(ctx context.Context, site backend.Backend, name string, nodes []string, options ShrinkOptions) error {
	limit := cmp.Or(options.Wait, actions.DefaultWait)
	return site.Change(ctx, name, "delete node", limit, func(cluster *backend.Cluster) error {
		ctx, cancel := deadline.Within(ctx, limit)
		defer cancel()
		s := &shrinker{Cluster: cluster, ShrinkOptions: options}
		if err := s.connect(ctx, nodes); err != nil {
			return err
		}
		defer s.api.Close()
		if err := s.find(ctx, nodes); err != nil {
			return err
		}
		if err := s.check(ctx); err != nil {
			return err
		}
		if len(s.Finished) < len(s.Nodes()) {
			if err := actions.RevokeLeftovers(ctx, s.api); err != nil {
				return err
			}
		}
		if err := s.drain(ctx); err != nil {
			return err
		}
		return s.removal().Run(ctx, s.Events)
	})
}

// connect reaches the API through a control plane that stays.
func (s *shrinker) connect(ctx context.Context, names []string) (err error) {
	var leaving []string
	for _, name := range names {
		if node, err := s.Node(name); err == nil {
			leaving = append(leaving, node.Name)
		}
	}
	if !slices.ContainsFunc(s.Finished, func(node state.Container) bool {
		return node.Role == state.ControlPlane && !slices.Contains(leaving, node.Name)
	}) {
		return failure.WithFix(failure.Errorf(failure.ErrRefused, "the last control plane of a cluster cannot be deleted"),
			"add another first, or run `kjoin delete cluster --name "+s.Name+"`")
	}
	s.api, s.via, err = s.API(ctx, leaving...)
	return err
}

func (s *shrinker) find(ctx context.Context, names []string) error {
	known, err := s.api.Nodes(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		container, err := s.Node(name)
		found := leaver{name: container.Name, container: container, controlPlane: container.Role == state.ControlPlane, addresses: container.Addresses}
		found.object, found.registered = backend.NodeName(known, container)
		if err != nil {
			at := slices.IndexFunc(known, func(node kube.Node) bool { return node.Name == name || node.Name == s.Name+"-"+name })
			if at < 0 || slices.ContainsFunc(s.Nodes(), func(node state.Container) bool {
				object, _ := backend.NodeName(known, node)
				return object == known[at].Name
			}) {
				return err
			}
			node := known[at]
			found = leaver{name: node.Name, object: node.Name, registered: true, controlPlane: node.ControlPlane, addresses: node.Addresses}
		}
		if !slices.ContainsFunc(s.leavers, func(other leaver) bool { return other.name == found.name }) {
			s.leavers = append(s.leavers, found)
		}
	}
	return nil
}
