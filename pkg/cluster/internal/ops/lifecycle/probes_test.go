package lifecycle_test

import (
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/config"
)

func TestNodesAnswerProbesBeforeAUDPPortChoosesOne(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("demo", 1, 1)
		cfg.Ports = []config.PortMapping{{ContainerPort: 53, HostPort: 18053, Protocol: config.UDP}}
		w.MustMake(cfg)
		w.WantOrder("demo-worker systemctl start kjoin-mend", "forward-port sync")

		w.Must(lifecycle.Stop(t.Context(), w.Backend, "demo", nil))
		w.Forget()
		w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{}))
		w.WantOrder("demo-worker systemctl start kjoin-mend", "forward-port sync")
	})
}
