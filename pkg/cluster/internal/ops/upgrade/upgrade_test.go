package upgrade_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/snapshots"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/upgrade"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

func base(minor string) nodeimage.Wanted { return nodeimage.Wanted{Image: "base:" + minor} }

// makeCluster makes one of 1.33, on an engine that has the bases from 1.29 to 1.37.
func makeCluster(w *fake.World, controlPlanes, workers int) {
	for _, minor := range []string{"29", "32", "33", "34", "35", "36", "37"} {
		w.AddImage(base(minor).Image, engine.Image{ID: "base" + minor, Architecture: "amd64", Labels: map[string]string{fake.LabelVersion: "v1." + minor + ".0"}})
	}
	cfg := fake.Config("demo", controlPlanes, workers)
	for i := range cfg.Nodes {
		cfg.Nodes[i].Image = base("33").Image
	}
	w.MustMake(cfg)
	w.Forget()
}

func upgradeTo(ctx context.Context, w *fake.World, minor string, nodes ...string) error {
	_, err := upgrade.Cluster(ctx, w.Backend, "demo", upgrade.Options{To: base(minor), Nodes: nodes})
	return err
}

// wantMinors checks each node's version, by its kubelet and by the record.
func wantMinors(t *testing.T, w *fake.World, want string) {
	t.Helper()
	cluster, err := w.Backend.Open(t.Context(), "demo")
	w.Must(err)
	api, _, err := cluster.API(t.Context())
	w.Must(err)
	objects, err := api.Nodes(t.Context())
	w.Must(err)
	var reported, recorded []string
	for i, n := range cluster.Nodes() {
		reported, recorded = append(reported, objects[i].Version[3:5]), append(recorded, cluster.Record.VersionOf(n)[3:5])
	}
	if strings.Join(reported, " ") != want || !slices.Equal(reported, recorded) {
		t.Errorf("the kubelets have %q and the record has %q, want %q", reported, recorded, want)
	}
}

func wantSnapshots(t *testing.T, w *fake.World, want ...string) {
	t.Helper()
	entries, err := snapshot.List(t.Context(), w)
	w.Must(err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	if !slices.Equal(names, want) {
		t.Errorf("the snapshots are %q, want %q", names, want)
	}
}

func TestNodesAreUpgradedInTurn(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		makeCluster(w, 3, 2)
		w.Must(upgradeTo(t.Context(), w, "34"))
		w.WantOrder("snapshot save", "demo-worker2 transfer receive-images",
			"demo-control-plane upgrade refuse", "demo-control-plane upgrade kubeadm apply v1.34.0", "demo-control-plane upgrade accept",
			"demo-control-plane2 upgrade kubeadm node", "demo-control-plane3 upgrade kubeadm node",
			"API.Drain", "demo-worker upgrade kubeadm node", "demo-worker transfer receive kubelet", "demo-worker2 upgrade kubeadm node")
		wantMinors(t, w, "34 34 34 34 34")
		wantSnapshots(t, w)
		if w.Node("demo-worker").Cordoned {
			t.Error("the worker stays cordoned")
		}
		_, err := w.Add(t.Context(), "demo", config.Worker, 1)
		w.Must(err)
		wantMinors(t, w, "34 34 34 34 34 34")
	})
}

func TestSkewStaysWithinThePolicy(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		makeCluster(w, 2, 1)
		refused := func(err error, reason string) {
			t.Helper()
			w.WantError(err, failure.ErrRefused, reason)
			if calls := slices.Concat(w.Calls("Pause"), w.Calls("kubeadm")); len(calls) > 0 {
				t.Errorf("it was refused after %s", calls[0])
			}
		}
		upgraded := func(minor string, nodes ...string) {
			t.Helper()
			w.Must(upgradeTo(t.Context(), w, minor, nodes...))
			w.Forget()
		}
		add := func(minor string) error {
			_, err := create.Nodes(t.Context(), w.Backend, "demo", create.Request{Role: config.Worker, Count: 1, Kubelet: base(minor)}, create.Options{LogDir: w.LogDir})
			return err
		}
		refused(upgradeTo(t.Context(), w, "32"), "no downgrade")
		refused(upgradeTo(t.Context(), w, "35"), "upgrade it to 1.34 first")
		refused(upgradeTo(t.Context(), w, "34", "worker"), "may not be newer")
		refused(add("34"), "may not be newer")
		refused(add("29"), "at most three")
		upgraded("34", "control-plane2")
		refused(upgradeTo(t.Context(), w, "35", "control-plane2"), "only one minor version apart")
		for _, minor := range []string{"34", "35", "36"} {
			upgraded(minor, "control-plane", "control-plane2")
		}
		refused(upgradeTo(t.Context(), w, "37", "control-plane", "control-plane2"), "at most three")
		w.Budgets["demo-worker"] = true
		refused(upgradeTo(t.Context(), w, "34", "worker"), "PodDisruptionBudget")
		w.Must(add("35"))
		wantMinors(t, w, "36 36 33 35")
	})
}

func TestAFailureOrAnInterruptGoesBack(t *testing.T) {
	for _, at := range []string{"receive-images", "kubeadm apply", "EditAddons", "API.Drain", "demo-worker upgrade kubelet"} {
		for _, cause := range []error{fake.ErrInjected, context.Canceled} {
			fake.Run(t, func(t *testing.T, w *fake.World) {
				makeCluster(w, 1, 1)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				w.Intercept(func(_ context.Context, call fake.Call) error {
					if !call.Has(at) {
						return nil
					} else if errors.Is(cause, context.Canceled) {
						cancel()
					}
					return cause
				})
				w.WantError(upgradeTo(ctx, w, "34"), cause, "as it was before", "in the snapshot demo-failed-upgrade")
				wantMinors(t, w, "33 33")
				wantSnapshots(t, w, "demo-failed-upgrade")
				if w.Node("demo-worker").Cordoned {
					t.Error("the worker stays cordoned")
				}
			})
		}
	}
}

const order = "/var/lib/order"

// failAfterWrite has a node write a file during the upgrade, which then fails.
// The calls that hold one of also fail after that.
func failAfterWrite(w *fake.World, text string, also ...string) {
	var written atomic.Bool
	w.Intercept(func(ctx context.Context, call fake.Call) error {
		if call.Has("kubeadm apply") {
			written.Store(true)
			return errors.Join(fake.ErrInjected,
				w.WriteFiles(ctx, "demo-control-plane", []node.File{{Path: order, Data: []byte(text)}}))
		}
		if written.Load() && slices.ContainsFunc(also, func(text string) bool { return call.Has(text) }) {
			return errors.New("no space left on device")
		}
		return nil
	})
}

func TestARollbackKeepsWhatItDiscards(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		makeCluster(w, 1, 0)
		kept := []string{"demo-failed-upgrade", "demo-failed-upgrade-2"}
		for _, name := range kept {
			w.Forget()
			failAfterWrite(w, name)
			w.WantError(upgradeTo(t.Context(), w, "34"), fake.ErrInjected, "in the snapshot "+name)
			if got := w.File("demo-control-plane", order); got != "" {
				t.Errorf("the cluster still has %q", got)
			}
			if resumed := w.Calls("Unpause demo-control-plane"); len(resumed) != 1 {
				t.Errorf("only the first snapshot may let the old node run on, but: %v", resumed)
			}
		}
		for _, name := range kept {
			source, err := snapshot.Open(t.Context(), w, "amd64", name)
			w.Must(err)
			w.Must(errors.Join(snapshots.Restore(t.Context(), w.Backend, source, "demo", boot.Options{}),
				source.Close(t.Context())))
			if got := w.File("demo-control-plane", order); got != name {
				t.Errorf("%s has %q", name, got)
			}
		}
	})
}

func TestARollbackDiscardsNothingThatItCannotKeep(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		makeCluster(w, 1, 0)
		failAfterWrite(w, "paid", "snapshot save")
		w.WantError(upgradeTo(t.Context(), w, "34"), fake.ErrInjected, "no space left",
			"restore the snapshot demo-before-upgrade")
		wantSnapshots(t, w, "demo-before-upgrade")
		cluster, err := w.Backend.Open(t.Context(), "demo")
		w.Must(err)
		if n := cluster.Nodes()[0]; !n.Running() || w.File(n.ID, order) != "paid" {
			t.Errorf("the node is %s, and has %q", n.State, w.File(n.ID, order))
		}
	})
}

func TestAddonsThatDoNotComeBackFailTheUpgrade(t *testing.T) {
	for _, wereReady := range []bool{true, false} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			makeCluster(w, 1, 0)
			w.Intercept(func(_ context.Context, call fake.Call) error {
				if call.Has("API.AwaitAddons") && (!wereReady || len(w.Calls("kubeadm apply")) > 0) {
					return fake.ErrInjected
				}
				return nil
			})
			if err := upgradeTo(t.Context(), w, "34"); errors.Is(err, fake.ErrInjected) != wereReady {
				t.Errorf("the add-ons were ready: %t; the upgrade returned %v", wereReady, err)
			}
		})
	}
}

func TestOnlyTheClustersOwnSnapshotIsOfferedForARestore(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		makeCluster(w, 1, 0)
		_, err := snapshots.Create(t.Context(), w.Backend, "demo", "demo-before-upgrade")
		w.Must(err)
		w.WantError(upgradeTo(t.Context(), w, "34"), failure.ErrRefused, "restore that snapshot, which undoes every later change")
		_, err = remove.Cluster(t.Context(), w.Backend, "demo", remove.ClusterOptions{})
		w.Must(err)
		makeCluster(w, 1, 0)
		w.WantError(upgradeTo(t.Context(), w, "34"), failure.ErrRefused, "delete that snapshot, which is not of this cluster")
	})
}
