package lifecycle_test

import (
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/config"
)

func TestTheUsersNetworkIsRemovedWhileTheClusterIsStopped(t *testing.T) {
	for _, test := range []struct{ remade, pruned bool }{{}, {remade: true}, {pruned: true}, {true, true}} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			cfg := fake.Config("demo", 1, 1)
			cfg.LocalRegistry = &config.LocalRegistry{}
			w.MustMake(cfg)
			_, err := w.CreateNetwork(t.Context(), engine.Network{Name: "theirs"})
			w.Must(err)
			for _, name := range []string{"demo-worker", "demo-registry"} {
				w.Must(w.Connect(t.Context(), name, engine.Endpoint{Network: "theirs"}))
			}
			stop(t, w)
			w.Must(w.RemoveNetwork(t.Context(), "theirs"))
			if test.pruned {
				w.Must(w.RemoveNetwork(t.Context(), "kjoin-demo"))
			}
			if test.remade {
				_, err = w.CreateNetwork(t.Context(), engine.Network{Name: "theirs"})
				w.Must(err)
			}

			w.Must(start(t, w, "worker"))
			w.Must(start(t, w))
			if !test.remade {
				wantMessage(t, w, event.Warning, "theirs is gone, so demo-worker", "theirs is gone, so demo-registry")
			} else if attached, _ := w.Attached(t.Context(), "theirs"); len(attached) != 2 {
				t.Errorf("%+v: the network has %v", test, attached)
			}
		})
	}
}
