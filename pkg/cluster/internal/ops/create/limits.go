package create

import (
	"cmp"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
)

// limits returns the time limit of making a cluster and, if it is not 0, that of the waits for
// readiness, which only warns.
func (o Options) limits(conventions backend.Conventions) (limit, warnAfter time.Duration) {
	if conventions.WaitOnlyWarns {
		return deadline.DefaultWait + o.Wait, cmp.Or(o.Wait, deadline.DefaultWait/2)
	}
	return cmp.Or(o.Wait, deadline.DefaultWait), 0
}
