package cluster

import (
	"testing"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/config"
)

func TestIfAbsentWantsACloneOfTheSameSnapshot(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		p, cfg := &Provider{backend: w.Backend}, fake.Config("demo", 1, 1)
		cfg.LocalRegistry, cfg.Ports = &config.LocalRegistry{}, []config.PortMapping{{ContainerPort: 30080}}
		original, err := p.Create(t.Context(), cfg, CreateOptions{NoKubeconfig: true})
		w.Must(err)
		for _, name := range []string{"first", "second"} {
			_, err = original.CreateSnapshot(t.Context(), name)
			w.Must(err)
			time.Sleep(time.Second)
		}
		clone := func(from, name string) error {
			options := CloneOptions{Name: name, CreateOptions: CreateOptions{IfAbsent: true, NoKubeconfig: true}}
			_, err := p.CreateFromSnapshot(t.Context(), from, options)
			return err
		}
		w.Must(clone("first", "copy"))
		w.Must(clone("first", "copy"))
		w.WantError(clone("second", "copy"), ErrRefused, "not made from that snapshot")
		w.MustMake(fake.Config("other", 1, 1))
		w.WantError(clone("first", "other"), ErrRefused, "not made from that snapshot")
	})
}
