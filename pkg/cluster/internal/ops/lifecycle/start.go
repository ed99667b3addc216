package lifecycle

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create/actions"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// StartOptions say how long to wait.
type StartOptions struct {
	// Wait is the time limit; 0 is actions.DefaultWait.
	Wait time.Duration
	// NoWait returns when the nodes have booted.
	NoWait bool
}

// Start starts some nodes or, with no names, the whole cluster, and waits until
// they are usable. It also reconnects them.
func Start(ctx context.Context, site backend.Backend, name string, nodes []string, options StartOptions) error {
	limit := cmp.Or(options.Wait, actions.DefaultWait)
	return site.Change(ctx, name, "start", limit, func(cluster *backend.Cluster) error {
		containers, err := chosen(cluster, nodes)
		if err != nil {
			return err
		}
		return start(ctx, cluster, containers, limit, options.NoWait)
	})
}

// AwaitUsable waits until a cluster that runs is usable, and refuses any other.
func AwaitUsable(ctx context.Context, site backend.Backend, name string, options StartOptions) error {
	cluster, err := site.Open(ctx, name)
	if err != nil {
		return err
	}
	for _, container := range cluster.Services() {
		if !container.Up() {
			return failure.WithFix(failure.Errorf(failure.ErrRefused, "the cluster %q exists, but %s is stopped or disconnected", name, container.Name),
				"run `kjoin start cluster --name "+name+"`")
		}
	}
	return start(ctx, cluster, cluster.Services(), cmp.Or(options.Wait, actions.DefaultWait), options.NoWait)
}

// starter builds the plan that starts some of a cluster's containers.
type starter struct {
	*actions.Env
	plan.Plan
	cluster *backend.Cluster
	// booted has the action that boots each node, by name.
	booted map[string]*plan.Action
	// nodes are those to wait for, controlPlanes those that will be running.
	nodes, controlPlanes []*actions.Node
}

func start(ctx context.Context, cluster *backend.Cluster, containers []state.Container, limit time.Duration, noWait bool) error {
	ctx, cancel := deadline.Within(ctx, limit)
	defer cancel()
	s := &starter{Env: &actions.Env{Backend: cluster.Backend, Record: cluster.Record}, cluster: cluster, booted: map[string]*plan.Action{}}
	var companions []*plan.Action
	for _, container := range containers {
		if !container.IsNode() {
			companions = append(companions, s.Add("start", container.Name, func(ctx context.Context) error { return s.Engine.Start(ctx, container.ID) }))
		}
	}
	for _, container := range cluster.Nodes() {
		is := func(other state.Container) bool { return other.ID == container.ID }
		wanted, finished := slices.ContainsFunc(containers, is), slices.ContainsFunc(cluster.Finished, is)
		node := actions.Existing(container)
		if wanted || container.Up() && node.IsControlPlane() {
			s.booted[node.Name] = s.Add("boot", node.Name, func(ctx context.Context) error { return s.boot(ctx, container, node) })
		}
		if wanted && finished {
			s.nodes = append(s.nodes, node)
		}
		if s.booted[node.Name] != nil && finished && node.IsControlPlane() {
			s.controlPlanes = append(s.controlPlanes, node)
		}
	}
	// A half-made control plane may never have joined etcd.
	members := slices.DeleteFunc(slices.Clone(cluster.Finished), func(node state.Container) bool { return node.Role != state.ControlPlane })
	if 2*len(s.controlPlanes) <= len(members) && !noWait {
		s.Events.Noticef("not waiting for the nodes: too few control planes run for the API to answer")
	} else if !noWait {
		s.addWaits(containers, companions)
	}
	err := s.Execute(ctx, &s.Plan, false)
	if s.API != nil {
		s.API.Close()
	}
	return err
}

func (s *starter) boot(ctx context.Context, container state.Container, node *actions.Node) error {
	if !container.Connected() {
		if err := reconnect(ctx, s.Env, container); err != nil {
			return err
		}
	}
	return s.Boot(ctx, node)
}

// addWaits waits for signs of life that are newer than each node's start. What
// the API says at first is what was true when the cluster stopped.
func (s *starter) addWaits(containers []state.Container, companions []*plan.Action) {
	s.Source = s.controlPlanes[0]
	var booted []*plan.Action
	for _, node := range s.controlPlanes {
		booted = append(booted, s.booted[node.Name])
	}
	api := s.Add("await API", s.Source.Name, s.connect, booted...)
	led := s.Add("elect leaders", "", s.elect, api)
	expected := s.Add("check add-ons", "", s.Expect, api)
	for _, node := range s.nodes {
		ready := s.Add("ready", node.Name, func(ctx context.Context) error { return s.AwaitReady(ctx, node) }, expected, s.booted[node.Name])
		// DNS may be on a node that stays stopped, and then comes back only when its pods are moved.
		if s.othersUp() {
			// Until there is a controller manager, DNS's Service lists the replicas from before.
			s.Add("DNS", node.Name, func(ctx context.Context) error { return s.AwaitDNS(ctx, node) }, ready, led)
		}
		if node.IsControlPlane() && node != s.Source {
			s.Add("await API", node.Name, func(ctx context.Context) error { return s.AwaitOwnAPI(ctx, node) }, s.booted[node.Name])
		}
	}
	for _, container := range containers {
		if container.Role == state.Balancer {
			s.Add("await load balancer", "", s.AwaitBalancer, append(companions, led)...)
		}
		if container.Role == state.Registry {
			s.Add("await registry", "", s.AwaitRegistry, append(companions, api)...)
		}
	}
}

// othersUp reports whether every node that is not being started is up.
func (s *starter) othersUp() bool {
	return !slices.ContainsFunc(s.cluster.Finished, func(node state.Container) bool { return !node.Up() && s.booted[node.Name] == nil })
}

func (s *starter) connect(ctx context.Context) (err error) {
	if s.API, err = s.APIOf(ctx, s.Source.ID); err != nil {
		return err
	}
	if err := s.API.AwaitReady(ctx); err != nil {
		return err
	}
	known, err := s.API.Nodes(ctx)
	for _, node := range s.nodes {
		container, _ := s.cluster.Node(node.Name)
		node.Kubeadm.RegisteredName, _ = backend.NodeName(known, container)
	}
	return err
}

// elect frees the leases that were held before their holders' nodes started.
func (s *starter) elect(ctx context.Context) error {
	started := map[string]time.Time{}
	earliest := s.Source.Started
	for _, node := range s.controlPlanes {
		started[node.Name] = node.Started
		if node.Started.Before(earliest) {
			earliest = node.Started
		}
	}
	err := s.API.ReleaseLeaders(ctx, func(node string, renewed time.Time) bool { return renewed.Before(started[node]) })
	if err != nil {
		return err
	}
	return s.API.AwaitLeaders(ctx, earliest)
}
