package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/diagnose"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// examinedNode is a node that runs.
type examinedNode struct {
	state.Container
	// down has those of its programs that do not listen, and fault the diagnosis.
	down  []string
	fault error
	// apiErr says why a control plane's API server is not ready.
	apiErr error
}

// examine leaves a node that does not answer in time to what Kubernetes says of it, since the machine may only be busy.
func (n *examinedNode) examine(ctx context.Context, cluster *backend.Cluster) {
	programs := []string{"containerd", "kubelet"}
	if n.Role == state.ControlPlane {
		if cluster.Distro.HasLocalEtcd() {
			programs = append(programs, "etcd")
		}
		programs = append(programs, "kube-apiserver", "kube-controller-manager", "kube-scheduler")
	}
	// A control plane on a full disk still listens.
	if n.down, _ = distro.Down(ctx, n, programs...); len(n.down) == 0 && n.Role != state.ControlPlane {
		return
	}
	if details, err := n.Inspect(ctx); err == nil {
		n.fault, _ = diagnose.Node(ctx, n, diagnose.Options{Since: details.StartedAt, UnitsAreUp: len(n.down) == 0})
	}
}

func (e *examination) nodeProblems() (problems []error) {
	for _, n := range e.nodes {
		if err := e.problemOf(n); err != nil {
			problems = append(problems, e.withLogs(fmt.Errorf("%s: %w", n.Name(), err)))
		}
	}
	return problems
}

func (e *examination) problemOf(n *examinedNode) error {
	object, registered := e.Objects[n.Name()]
	restart := func(err error) error {
		return failure.WithRemedy(err, "if it has just started, wait; or else stop the node, and start it", e.Remedy(failure.StartNode, n.Name()))
	}
	switch {
	case n.fault != nil:
		return diagnose.WithKnownFix(n.fault)
	case len(n.down) > 0:
		return restart(fmt.Errorf("these programs do not run: %s", strings.Join(n.down, ", ")))
	case n.apiErr != nil:
		return errors.New(withoutTimeout(n.apiErr, "the API server does not answer"))
	case e.Objects == nil:
		return nil
	case !registered:
		return restart(errors.New("it has no Node object"))
	case !object.Ready && e.Record.Config.Networking.DisableDefaultCNI && strings.Contains(object.Condition, "NetworkPluginNotReady"):
		return failure.WithFix(errors.New("it is not Ready, since it has no network plugin"), "install one, as the config disables the default CNI")
	case !object.Ready:
		return fmt.Errorf("it is not Ready: %s", object.Condition)
	}
	return nil
}

// withoutTimeout returns what a wait has last seen, or else a text of the caller's.
func withoutTimeout(err error, otherwise string) string {
	if !errors.Is(err, failure.ErrTimeout) {
		return err.Error()
	}
	_, last, _ := strings.Cut(err.Error(), ": ")
	return cmp.Or(last, otherwise)
}
