package companion_test

import (
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/snapshots"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/rebuild"
	"github.com/kjoin/kjoin/pkg/node"
)

// dashboard is all that a new kind of companion takes, besides its line in kinds. A cluster with a worker has one.
func dashboard(record *state.Record) []companion.Companion {
	if record.Count(state.Worker) == 0 {
		return nil
	}
	return []companion.Companion{{
		Name: record.NameOf("dashboard"), Title: "dashboard", Fix: "restore a snapshot",
		Describe: func(engine.Info) (engine.Spec, []node.File, error) {
			spec := engine.Spec{Command: []string{"serve"}, Endpoint: engine.Endpoint{Network: record.Network.Name}}
			return spec, []node.File{{Path: "/etc/title", Data: []byte(record.Name)}}, nil
		},
	}}
}

func TestANewKindFollowsItsClusterThroughEveryCommand(t *testing.T) {
	companion.AddKind(t, "dashboard", dashboard)
	fake.Run(t, func(t *testing.T, w *fake.World) {
		ctx, b := t.Context(), w.Backend
		want := func(after, cluster, status string) {
			t.Helper()
			details, err := w.Inspect(ctx, cluster+"-dashboard")
			if err != nil || details.State != status || !details.HasRestartPolicy || w.File(details.ID, "/etc/title") != cluster {
				t.Fatalf("after %s, the dashboard is %q, and should be %s: %v", after, details.State, status, err)
			}
		}
		w.MustMake(fake.Config("demo", 1, 1))
		want("a create", "demo", "running")
		w.Must(lifecycle.Pause(ctx, b, "demo"))
		want("a pause", "demo", "paused")
		w.Must(lifecycle.Stop(ctx, b, "demo", nil))
		want("a stop", "demo", "exited")
		w.Must(lifecycle.Start(ctx, b, "demo", nil, lifecycle.StartOptions{}))
		want("a start", "demo", "running")
		_, err := snapshots.Create(ctx, b, "demo", "saved")
		w.Must(err)

		w.Vanish("demo-dashboard")
		w.Must(lifecycle.Start(ctx, b, "demo", nil, lifecycle.StartOptions{}))
		if said := w.Messages(event.Warning); !strings.Contains(said, "demo-dashboard was removed; restore a snapshot") {
			t.Errorf("the warnings are %q", said)
		}

		source, err := snapshot.Open(ctx, w, "amd64", "saved")
		w.Must(err)
		w.Must(snapshots.Restore(ctx, b, source, "demo", boot.Options{}))
		want("a restore", "demo", "running")
		cfg, err := rebuild.Config(source, "copy", "")
		w.Must(err)
		w.Must(create.Clone(ctx, b, source, cfg, create.Options{}))
		want("a clone", "copy", "running")
		w.Must(source.Close(ctx))

		_, err = remove.Cluster(ctx, b, "copy", remove.ClusterOptions{})
		w.Must(err)
		// Without a worker, the Record no longer calls for one.
		w.Must(remove.Nodes(ctx, b, "demo", []string{"worker"}, remove.NodeOptions{}))
		w.Must(lifecycle.Start(ctx, b, "demo", nil, lifecycle.StartOptions{}))
		w.Want("container", "demo-control-plane", "demo-state")
	})
}
