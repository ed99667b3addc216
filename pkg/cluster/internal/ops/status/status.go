// Package status finds out at once whether a cluster works, and why not. It changes nothing and takes no lock.
package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Patience is how long a cluster gets to answer all questions.
const Patience = 1500 * time.Millisecond

// The states of a Part.
const (
	OK      = "ok"
	Failed  = "failed"
	Unknown = "unknown"
	Absent  = "absent"
)

// Part is how one part of a cluster is.
type Part struct{ State, Detail string }

// Report is how a cluster is.
type Report struct {
	ControlPlane, DNS, Stack Part
	// Simulated is zero for a cluster without simulated nodes.
	Simulated Part
	// Objects has the Node of each node that has one, by the node's name. It is nil if the API did not answer.
	Objects map[string]kube.Node
	// Problems has causes before their effects. Each has a fix.
	Problems []error
}

// examination is one look at a cluster.
type examination struct {
	*backend.Cluster
	Report
	nodes []*examinedNode
	// effects are the problems that the API shows.
	effects struct{ dns, stack, simulated []error }
}

// Examine asks the nodes and the API until ctx ends.
func Examine(ctx context.Context, cluster *backend.Cluster) Report {
	unknown := Part{Unknown, "the API does not answer"}
	e := &examination{Cluster: cluster, Report: Report{DNS: unknown, Stack: unknown}}
	if cluster.Record.SimulatedCount() > 0 {
		e.Simulated = unknown
	}
	var asking sync.WaitGroup
	var first sync.Once
	for _, n := range cluster.Complete {
		if !n.Up() {
			continue
		}
		examined := &examinedNode{Container: n}
		e.nodes = append(e.nodes, examined)
		asking.Go(func() { examined.examine(ctx, cluster) })
		if n.Role != state.ControlPlane {
			continue
		}
		asking.Go(func() {
			api, err := cluster.Distro.Connect(ctx, n)
			if examined.apiErr = err; err != nil {
				return
			}
			defer api.Close()
			if examined.apiErr = api.AwaitReady(ctx); examined.apiErr == nil {
				first.Do(func() { e.askAPI(ctx, api, n) })
			}
		})
	}
	asking.Wait()
	e.judgeControlPlane()
	for _, problem := range slices.Concat(e.containerProblems(), e.nodeProblems(), e.effects.dns, e.effects.simulated, e.effects.stack) {
		e.Problems = append(e.Problems, state.WithoutSecrets(problem, cluster.Record.Config))
	}
	return e.Report
}

func (e *examination) containerProblems() (problems []error) {
	var down []string
	needed := append(companion.Needed(e.Cluster.Cluster, e.Record), e.With(state.Simulator, state.Router)...)
	for _, c := range companion.Of(e.Record) {
		if _, found := c.In(e.Containers); !found && (c.Role == state.Simulator || c.Role == state.Router) {
			down = append(down, c.Name)
		}
	}
	for _, c := range needed {
		if !c.Up() {
			down = append(down, c.Name())
		} else if c.IsNode() && !slices.ContainsFunc(e.Complete, func(n state.Container) bool { return n.ID == c.ID }) {
			err := fmt.Errorf("%s is still being added, or that did not finish", c.Name())
			problems = append(problems, failure.WithRemedy(err, "wait, apply the config again if an apply was adding it, or delete it", e.Remedy(failure.ForceDeleteNode, c.Name())))
		}
	}
	if len(down) > 0 {
		err := fmt.Errorf("stopped, paused or disconnected: %s", failure.FirstFew(down))
		problems = append(problems, failure.WithRemedy(err, "start the cluster", e.Remedy(failure.StartCluster)))
	}
	if work := e.Record.Unfinished; work.ChangesSettings() || work.Upgrade {
		err := errors.New("an apply is still running, or did not finish")
		problems = append(problems, failure.WithRemedy(err, "wait, or apply the config again", e.Remedy(failure.ApplyCluster)))
	}
	return problems
}

func (e *examination) judgeControlPlane() {
	all, sound := e.Record.Count(state.ControlPlane), 0
	for _, n := range e.nodes {
		if n.Role == state.ControlPlane && n.apiErr == nil && len(n.down) == 0 {
			sound++
		}
	}
	e.ControlPlane = Part{OK, fmt.Sprintf("%d of %d ready", sound, all)}
	if sound < all {
		e.ControlPlane.State = Failed
	}
}

// withLogs gives a problem that has no command of its own the one that shows more.
func (e *examination) withLogs(err error) error {
	described := failure.Describe(err)
	if described.Remedy.Action != "" {
		return err
	}
	return failure.WithRemedy(err, strings.TrimPrefix(described.Fix+"; to see more, read the logs", "; to see more, "), e.Remedy(failure.ExportLogs))
}
