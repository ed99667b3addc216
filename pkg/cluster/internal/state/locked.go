package state

import (
	"context"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
)

// Locked names the clusters whose lock is held by a command that may still run.
func Locked(ctx context.Context, e engine.Lister) (names []string, err error) {
	locks, err := e.Containers(ctx, labelExpires)
	for _, lock := range locks {
		// The claim on a cluster's name has that label too.
		if name := lock.Labels[LabelCluster]; lock.Name == name+"-lock" && holderLives(lock.Labels) {
			names = append(names, name)
		}
	}
	return names, err
}
