package kjointest

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster"
)

// turns gives a shared cluster to one test at a time.
type turns struct {
	// turn is held from a test's first Get until that test ends.
	turn sync.Mutex
	// mu guards holder, the name of that test.
	mu     sync.Mutex
	holder string
	// used says that a test has had the cluster since it was last reset.
	used bool
}

// take waits for a test's turn, and resets the cluster if another test has had it.
// A subtest shares the turn of the test that it is part of.
func (s *turns) take(t testing.TB, c *Cluster, options Options) error {
	s.mu.Lock()
	shared := s.holder != "" && strings.HasPrefix(t.Name()+"/", s.holder+"/")
	s.mu.Unlock()
	if shared {
		return nil
	}
	s.turn.Lock()
	s.setHolder(t.Name())
	t.Cleanup(func() {
		s.setHolder("")
		s.turn.Unlock()
	})
	c.progress.follow(t)
	if !s.used {
		s.used = true
		return nil
	}
	_, err := c.provider.RestoreSnapshot(t.Context(), c.snapshot, cluster.RestoreOptions{Cluster: c.Name(), Wait: options.Wait, Kubeconfig: c.KubeconfigPath})
	return withDetails(err)
}

func (s *turns) setHolder(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holder = name
}

// resetSnapshot names the snapshot that a cluster is reset to.
func resetSnapshot(cluster string) string { return "kjointest-" + cluster }

// saveFirstState takes the snapshot that the cluster is reset to.
func (c *Cluster) saveFirstState(ctx context.Context) error {
	name := resetSnapshot(c.Name())
	// A run that was killed may have left one of a reused cluster.
	if _, err := c.provider.DeleteSnapshot(ctx, name); err != nil {
		return err
	}
	if _, err := c.CreateSnapshot(ctx, name); err != nil {
		return err
	}
	c.snapshot = name
	return nil
}
