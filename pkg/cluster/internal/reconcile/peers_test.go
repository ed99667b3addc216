package reconcile_test

import (
	"errors"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/cluster/internal/reconcile"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func applyTo(t *testing.T, w *fake.World, name string, connect ...string) error {
	cfg := fake.Config(name, 1, 0)
	cfg.Connect = connect
	_, err := reconcile.Cluster(t.Context(), w.Backend, cfg, reconcile.Options{})
	return err
}

func peersOf(t *testing.T, w *fake.World, name string) (names []string) {
	cluster, err := w.Backend.Open(t.Context(), name)
	w.Must(err)
	for _, peer := range cluster.Record.Peers {
		names = append(names, peer.Name)
	}
	equal(t, len(cluster.With(state.Router)), min(1, len(names)))
	return names
}

func TestAConnectionLastsWhileEitherConfigNamesIt(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.Must(applyTo(t, w, "east"))
		w.Must(applyTo(t, w, "west", "east"))
		w.Must(applyTo(t, w, "east"))
		equal(t, peersOf(t, w, "east"), []string{"west"})
		w.Must(applyTo(t, w, "east", "west"))
		w.Must(applyTo(t, w, "west"))
		equal(t, peersOf(t, w, "west"), []string{"east"})
		w.Must(applyTo(t, w, "east"))
		equal(t, append(peersOf(t, w, "east"), peersOf(t, w, "west")...), nil)

		w.Must(applyTo(t, w, "west", "east"))
		_, err := remove.Cluster(t.Context(), w.Backend, "east", remove.ClusterOptions{})
		w.Must(err)
		equal(t, peersOf(t, w, "west"), nil)
	})
}

func TestConnectionsThatAreRefused(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.Must(errors.Join(applyTo(t, w, "east"), applyTo(t, w, "plain"), applyTo(t, w, "west", "east")))
		before := w.Snapshot()
		w.WantError(applyTo(t, w, "plain", "east"), failure.ErrRefused, `the pod range 10.244.0.0/16 of "east" overlaps the pod range 10.244.0.0/16 of "plain"`)
		w.WantError(applyTo(t, w, "plain", "west"), failure.ErrRefused, `service range 10.96.0.0/16 of "east"`)
		w.WantError(applyTo(t, w, "new", "absent"), failure.ErrNotFound, "absent")
		w.WantError(applyTo(t, w, "east", "east"), failure.ErrInvalid, "itself")
		w.WantSnapshot(before)
	})
}
