package load_test

import (
	"errors"
	"testing"
	"testing/iotest"

	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/load"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func TestNodesThatAreDownAreToBeStarted(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 1))
		try := func(nodes ...string) error {
			_, err := load.Archive(t.Context(), w.Backend, "demo", nodes, iotest.ErrReader(errors.New("the archive was read")))
			return err
		}
		w.Crash("demo-worker", false)
		w.WantError(try(), failure.ErrRefused, "demo-worker is not running", failure.StartNode)
		w.Crash("demo-control-plane", false)
		w.WantError(try(), failure.ErrRefused, failure.StartCluster)
		w.WantError(try("worker"), failure.ErrRefused, failure.StartCluster)
	})
}
