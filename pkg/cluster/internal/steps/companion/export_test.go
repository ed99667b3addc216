package companion

import (
	"slices"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
)

// AddKind has the effect of one more line in kinds, for the length of a test.
func AddKind(t *testing.T, role state.Role, of func(*state.Record) []Companion) {
	before := kinds
	kinds = append(slices.Clip(kinds), kind{role, of})
	t.Cleanup(func() { kinds = before })
}
