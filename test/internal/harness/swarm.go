package harness

import (
	"fmt"
	"slices"
	"testing"
)

// NewSwarm starts an engine for each image store, all in one Swarm, and returns the first.
// A test that its Rerun starts has the Docker contexts of hack/ci/swarm: one, two and so on.
func NewSwarm(t testing.TB, stores ...string) ExtraEngine {
	t.Helper()
	NeedExtraEngines(t)
	// The engines have fixed names, and a run that was killed leaves them.
	runScript(t, "swarm", "remove")
	t.Cleanup(func() { runScript(t, "swarm", "remove") })
	runScript(t, "swarm", append([]string{"start"}, stores...)...)
	runScript(t, "swarm", "join")
	names := []string{"swarm-one", "swarm-two", "swarm-three"}[:len(stores)]
	return ExtraEngine{name: names[0], peers: names[1:], enter: []string{"swarm", "exec"}}
}

// InClear returns a config file that turns the overlay's encryption off, since a test machine's kernel may lack ESP.
func (c CLI) InClear(t testing.TB) string {
	t.Helper()
	return c.WriteFile(t, "clear.yaml", "kind: Cluster\napiVersion: kjoin/v1alpha1\nnetworking: {encryptOverlay: false}\n")
}

// AssertGoneFromSwarm is AssertGone for the current engine and for those of some Docker contexts.
func AssertGoneFromSwarm(t testing.TB, name string, contexts ...string) {
	t.Helper()
	ofCluster := []string{"--quiet", "--filter", "label=io.kjoin.cluster=" + name}
	for _, engine := range contexts {
		// Swarm takes a moment to remove a network from each engine.
		Eventually(t, Patience, func() error {
			for _, list := range [][]string{{"ps", "--all"}, {"volume", "ls"}, {"network", "ls"}} {
				if left := Docker(t, slices.Concat([]string{"--context", engine}, list, ofCluster)...); left != "" {
					return fmt.Errorf("docker %s on %s lists %s", list[0], engine, left)
				}
			}
			return nil
		})
	}
	AssertGone(t, name)
}
