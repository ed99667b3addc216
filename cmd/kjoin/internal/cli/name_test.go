package cli

import "testing"

func TestANodesNameNeverOverridesTheChosenCluster(t *testing.T) {
	for _, name := range []nameFlag{{given: "clone"}, {fromEnv: "clone"}, {given: "clone", fromEnv: "app"}} {
		if got, err := name.clusterOf([]string{"app-worker", "clone-worker2"}); err != nil || got != "clone" {
			t.Errorf("%+v: got %q, %v", name, got, err)
		}
	}
}
