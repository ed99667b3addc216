package harness

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster"
)

// WithOwnCache returns a CLI with an empty cache folder, which a prune may empty.
func (c CLI) WithOwnCache(t testing.TB) CLI {
	c.Env = append(slices.Clip(c.Env), "XDG_CACHE_HOME="+t.TempDir())
	return c
}

// DiskSizes runs `get disk` or `prune`, and adds up the sizes of each kind of item.
func (c CLI) DiskSizes(t testing.TB, args ...string) map[string]int64 {
	t.Helper()
	var items []cluster.DiskItem
	Check(t, json.Unmarshal([]byte(c.Run(t, append(args, "-o", "json")...).Stdout), &items))
	byKind := map[string]int64{}
	for _, item := range items {
		byKind[item.Kind] += item.Size
	}
	return byKind
}

// AssertPruneTakesAll prunes a further engine that has no cluster and no snapshot left. The CLI is from WithOwnCache.
func (c CLI) AssertPruneTakesAll(t testing.TB, base string) {
	t.Helper()
	planned := c.DiskSizes(t, "prune", "--dry-run")
	Equal(t, "the base takes over 1 MB", planned["node image"] > 1e6, true)
	Equal(t, "what is left after a dry run", c.DiskSizes(t, "get", "disk"), planned)
	Equal(t, "what is pruned", c.DiskSizes(t, "prune"), planned)
	Equal(t, "the volumes that are left", Docker(t, "volume", "ls", "--quiet"), "")
	Equal(t, "the base is left", TryDocker("image", "inspect", base).Code == 0, false)
}
