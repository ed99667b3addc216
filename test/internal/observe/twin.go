package observe

import (
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// history has the facts in which a cluster that an apply has changed may differ from a new one.
var history = []string{
	// Any two clusters differ in these.
	"api/Secret/*/service-account.uid", "node/*/variable/KJOIN_LB_ADDRESSES",
	// A restarted program has taken its lease again.
	"api/Lease/kube-system/*/leaseTransitions",
	// It follows the --wait of the command that wrote the manifest.
	"api/Pod/kube-system/*/startupProbe/failureThreshold",
}

// AssertLikeNew compares a cluster with a new one of a config, whose nodes have some short names.
func AssertLikeNew(t *testing.T, c *harness.Cluster, fields string, nodes ...string) {
	t.Helper()
	twin := c.CLI.Create(t, "twin", "--config", c.CLI.ConfigFile(t, fields))
	var facts []Facts
	for _, each := range []*harness.Cluster{c, twin} {
		o := New(t, each.Name(), nodes...)
		o.AtRest(t)
		seen, err := o.Facts()
		harness.Check(t, err)
		facts = append(facts, seen)
	}
	unlisted, _ := Explain(Compare(facts[0], facts[1]), history)
	for _, difference := range unlisted {
		t.Errorf("%s: the changed cluster has %s, and a new one has %s", difference.Key, difference.First, difference.Second)
	}
	t.Logf("compared %d facts", len(facts[1]))
}
