package kjointest

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"testing"
)

// Shared is one cluster for all the tests of a package. It is safe for parallel tests.
type Shared struct {
	options Options

	mu      sync.Mutex
	running bool
	cluster *Cluster
	err     error
	turns   turns
}

// Share describes a shared cluster. The first call of [Shared.Get] creates it,
// and [Shared.Run] deletes it. If no test calls Get, no cluster is created.
func Share(options Options) *Shared { return &Shared{options: options} }

// Run runs the tests, deletes the cluster and returns the exit code. Call it from TestMain:
//
//	func TestMain(m *testing.M) { os.Exit(shared.Run(m)) }
func (s *Shared) Run(m interface{ Run() int }) int {
	s.mu.Lock()
	s.running = true
	s.mu.Unlock()
	code := m.Run()

	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.cluster
	s.running, s.cluster, s.err = false, nil, nil
	if c == nil {
		return code
	}
	if err := c.close(); err != nil {
		// All tests have ended, so there is no testing.T to report the error to.
		fmt.Println("kjointest:", err)
		return max(code, 1)
	}
	return code
}

// Get returns the cluster, and saves its logs if the test fails. If it cannot be
// created, every test that asks for it fails with the same cause. See also [Options.Reset].
func (s *Shared) Get(t testing.TB) *Cluster {
	t.Helper()
	c, err := s.get(t)
	if err == nil && s.options.Reset {
		err = s.turns.take(t, c, s.options)
	}
	if err != nil {
		t.Fatalf("kjointest: %v", err)
	}
	c.progress.follow(t)
	t.Cleanup(func() { c.saveLogsIfFailed(t, filepath.Join(c.logDir, notInPath.ReplaceAllString(t.Name(), "_"))) })
	return c
}

func (s *Shared) get(t testing.TB) (*Cluster, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.running {
		return nil, errors.New("nothing would delete the shared cluster: call its Run method from TestMain")
	}
	if s.cluster == nil && s.err == nil {
		s.cluster, s.err = open(t, "shared", s.options)
		if s.err == nil && s.options.Reset {
			s.turns.used, s.err = false, s.cluster.saveFirstState(t.Context())
		}
	}
	return s.cluster, s.err
}
