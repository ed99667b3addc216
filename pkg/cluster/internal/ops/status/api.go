package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/ready"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/stack"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func (e *examination) askAPI(ctx context.Context, api kube.API, via state.Container) {
	var asking sync.WaitGroup
	asking.Go(func() { e.DNS = e.judgeDNS(ctx, api, via) })
	asking.Go(func() { e.Stack = e.judgeStack(ctx, via) })
	if e.Record.SimulatedCount() > 0 {
		asking.Go(func() { e.Simulated = e.judgeSimulated(ctx, api) })
	}
	if objects, err := api.Nodes(ctx); err == nil {
		e.Objects = map[string]kube.Node{}
		for _, n := range e.Nodes() {
			if object, found := kube.FindNode(objects, n.Hostname(), n.Addresses); found {
				e.Objects[n.Name()] = object
			}
		}
	}
	asking.Wait()
}

func tooSlow(err error) Part {
	return Part{Unknown, withoutTimeout(err, "the API did not answer in time")}
}

func (e *examination) judgeDNS(ctx context.Context, api kube.API, via state.Container) Part {
	why, err := api.WhyNoDNS(ctx)
	if err != nil {
		return tooSlow(err)
	}
	// Only a cluster that was made with kube-proxy must have it.
	if why != "" && !e.Distro.HasKubeProxy() {
		return Part{Absent, why}
	}
	if why == "" {
		replicas, err := api.DNSReplicas(ctx)
		if err != nil {
			return tooSlow(err)
		}
		if answered, _ := ready.Answers(ctx, via, api); answered {
			return Part{OK, "answers"}
		}
		down := e.DownAddresses()
		if slices.ContainsFunc(replicas, func(replica kube.DNSReplica) bool { return slices.Contains(down, replica.Host) }) {
			// The report names the node that is down, so DNS gets no problem of its own.
			return Part{Failed, "loses the queries for a replica whose node is down"}
		}
		why = "no replica of CoreDNS answers through its Service"
		if at := slices.IndexFunc(replicas, func(replica kube.DNSReplica) bool { return replica.Stuck != "" }); at >= 0 {
			why = replicas[at].Stuck
		}
	}
	e.effects.dns = []error{e.withLogs(errors.New("cluster DNS does not answer: " + why))}
	return Part{Failed, "does not answer"}
}

func (e *examination) judgeSimulated(ctx context.Context, api kube.API) Part {
	objects, err := api.SimulatedNodes(ctx)
	if err != nil {
		return tooSlow(err)
	}
	ready := len(slices.DeleteFunc(kube.Summarize(objects), func(n kube.Node) bool { return !n.Ready }))
	part := Part{OK, fmt.Sprintf("%d of %d Ready", ready, e.Record.SimulatedCount())}
	if missing := e.Record.SimulatedCount() - len(objects); missing > 0 {
		part.State = Failed
		err := fmt.Errorf("%d simulated nodes are missing: they are still being added, that did not finish, or their Nodes were deleted", missing)
		e.effects.simulated = []error{failure.WithRemedy(err, "wait, or apply the cluster's config", e.Remedy(failure.ApplyCluster))}
	} else if ready < len(objects) {
		part.State = Failed
		err := fmt.Errorf("%d simulated nodes are not Ready", len(objects)-ready)
		e.effects.simulated = []error{failure.WithRemedy(err, "if the machine is busy, wait; or else start the cluster", e.Remedy(failure.StartCluster))}
	}
	return part
}

// mostFaults is how many of the stack's objects get a problem of their own.
const mostFaults = 10

func (e *examination) judgeStack(ctx context.Context, via state.Container) Part {
	found, err := stack.StatusOf(ctx, e.Cluster, via)
	if err != nil {
		return tooSlow(err)
	}
	reapply := func(text string) {
		err := failure.WithRemedy(errors.New(text), "correct the stack if it is wrong, and apply the config again", e.Remedy(failure.ApplyCluster))
		e.effects.stack = append(e.effects.stack, err)
	}
	for _, fault := range found.Faults[:min(len(found.Faults), mostFaults)] {
		reapply(fault)
	}
	if found.Unfinished && len(found.Faults) == 0 {
		reapply("the stack is still being installed, or that did not finish")
	}
	detail := fmt.Sprintf("%d of %d objects ready", max(0, found.Objects-len(found.Faults)), found.Objects)
	switch {
	case len(e.effects.stack) > 0:
		return Part{Failed, detail}
	case found.Objects == 0:
		return Part{Absent, "the config has none"}
	case len(e.DownAddresses()) > 0:
		return Part{Unknown, "a node is down, and Kubernetes may still count its pods as ready"}
	}
	return Part{OK, detail}
}
