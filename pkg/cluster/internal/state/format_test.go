package state_test

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// plant makes the node that the files in testdata describe. Those stand for
// clusters on people's machines, so they must never be edited.
func plant(t *testing.T, w *fake.World, format string) (*state.Cluster, []byte) {
	t.Helper()
	text, err := os.ReadFile("testdata/format1-labels.json")
	w.Must(err)
	var labels map[string]string
	w.Must(json.Unmarshal(text, &labels))
	labels["io.kjoin.format"] = format
	w.Guest(engine.Spec{Name: "old-control-plane", Labels: labels})
	record, err := os.ReadFile("testdata/format1-record.json")
	w.Must(err)
	w.Must(w.WriteFiles(t.Context(), "old-control-plane", []node.File{{Path: "/etc/kjoin/cluster.json", Data: record}, {Path: "/etc/kjoin/complete"}}))
	cluster, err := state.Find(t.Context(), w, "old")
	w.Must(err)
	return cluster, record
}

func TestFormat1Opens(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		_, stored := plant(t, w, "1")
		cluster, err := w.Backend.Open(t.Context(), "old")
		w.Must(err)
		node, record := cluster.Complete[0], cluster.Record
		got := fmt.Sprintln(cluster.Identity, node.Role, node.Slot, node.Version, node.Network, node.Addresses,
			record.Network.Node(0), record.Network.Balancer(), record.Network.Registry(), record.Pods().Ranges(2), record.Endpoint())
		const want = "{old k3v7q2m5x4ab true} control-plane 0 v1.34.3 kjoin-old [172.30.1.10 fd6b:6a6f:696e::800a] " +
			"[172.30.1.10 fd6b:6a6f:696e::800a] [172.30.1.2 fd6b:6a6f:696e::8002] [172.30.1.3 fd6b:6a6f:696e::8003] " +
			"[10.244.2.0/24 fd00:10:244:2::/64] old-api\n"
		if got != want {
			t.Errorf("got  %swant %s", got, want)
		}

		// A field that was renamed or dropped would be missing when written again.
		file, err := record.File()
		w.Must(err)
		var before, after map[string]any
		w.Must(json.Unmarshal(stored, &before))
		w.Must(json.Unmarshal(file.Data, &after))
		if diff := cmp.Diff(before, after); diff != "" || file.Mode != 0o600 {
			t.Errorf("the mode is %o, and the record (-stored +read):\n%s", file.Mode, diff)
		}
	})
}

func TestNewerFormatIsRefusedButCanBeDeleted(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cluster, _ := plant(t, w, fmt.Sprint(state.Format+1))
		_, err := w.Backend.Open(t.Context(), "old")
		w.WantError(err, failure.ErrRefused, "newer kjoin", "upgrade")
		w.Must(cluster.Remove(t.Context()))
		w.WantSnapshot(nil)
	})
}

func TestFindNamesWhatExists(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		_, err := state.Find(t.Context(), w, "demo")
		w.WantError(err, failure.ErrNotFound, "nor any other")
		w.MustMake(fake.Config("b", 1, 0))
		w.MustMake(fake.Config("a", 1, 0))
		_, err = state.Find(t.Context(), w, "demo")
		w.WantError(err, failure.ErrNotFound, "the clusters are: a, b")
	})
}
