package reconcile_test

import (
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
)

func TestSimulatedNodesFollowTheConfig(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		mustApply(t, w, "simulatedNodes: [{name: g, count: 3}]")
		w.Must(remove.Nodes(t.Context(), w.Backend, "a", []string{"g-2"}, remove.NodeOptions{}))
		equal(t, configOf(t, w).SimulatedNodes[0].Count, 2)
		for _, step := range []struct {
			groups string
			want   []string
		}{
			{"[{name: g, count: 2, cpus: 32}]", nil},
			{"[{name: g, count: 4}]", []string{"add the simulated node a-g-2, a-g-4"}},
			{"[{name: g, gpus: 1}]", []string{"delete, with its pods, the simulated node a-g-1, a-g-2, a-g-3, a-g-4", "add the simulated node a-g-1"}},
			{"[]", []string{"delete, with its pods, the simulated node a-g-1"}},
		} {
			equal(t, mustApply(t, w, "simulatedNodes: "+step.groups), step.want)
			equal(t, mustApply(t, w, "simulatedNodes: "+step.groups), nil)
		}
		equal(t, len(open(t, w).LongRunning()), 1)
	})
}
