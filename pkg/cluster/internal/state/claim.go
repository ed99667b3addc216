package state

import (
	"context"
	"errors"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Claim creates a container that never starts. A container's name is the only
// thing that Docker hands to just one of several callers.
func (i Identity) Claim(ctx context.Context, e Engine, spec engine.Spec) (Container, error) {
	spec.Command = []string{"true"}
	return i.Create(ctx, e, spec, Claim)
}

// ClaimName makes the cluster's name its own, or fails with failure.ErrExists.
// Whatever it made has the Identity's ID, and goes with the rest. The cluster
// counts as being created until ctx ends.
func (i Identity) ClaimName(ctx context.Context, e Engine, image string) error {
	_, err := i.Claim(ctx, e, engine.Spec{Name: i.Name + "-state", Image: image, Labels: i.creatorLabels(ctx)})
	if err != nil && !errors.Is(err, engine.ErrConflict) {
		return err
	}
	// A claim is stopped, so a prune may have taken it from a cluster that lives on.
	found, findErr := Find(ctx, e, i.Name)
	if findErr == nil {
		// Another create that has only started its host check does not hold the name.
		found = found.where(func(labels map[string]string) bool { return Role(labels[labelRole]) != Tool })
	}
	switch {
	case findErr == nil && !found.Only(i.ID).covers(found):
		return i.ErrExists()
	case err != nil:
		// The winner of a race holds the name a moment before it is listed.
		return failure.Errorf(failure.ErrExists, "the name %q is taken: %w", i.Name, err)
	}
	return findErr
}

// CheckNameFree fails with failure.ErrExists if a cluster has the name.
func (i Identity) CheckNameFree(ctx context.Context, e Engine) error {
	found, err := Find(ctx, e, i.Name)
	switch {
	case errors.Is(err, failure.ErrNotFound) || err == nil && !found.HoldsName():
		return nil
	case err != nil:
		return err
	case found.ControlPlanesRemoved():
		return failure.Errorf(failure.ErrExists, "the name is taken: %w", found.errNoControlPlane())
	}
	if complete, err := Complete(ctx, found.With(ControlPlane)); err == nil && len(complete) == 0 && len(found.Outages) == 0 {
		err := failure.Errorf(failure.ErrExists, "the cluster %q already exists, but is incomplete: "+
			"it is still being created, or that did not finish", i.Name)
		return failure.WithRemedy(err, "wait, or delete it so that it can be created again", i.Remedy(failure.DeleteCluster))
	}
	return i.ErrExists()
}

// ErrExists returns the error for creating the cluster a second time.
func (i Identity) ErrExists() error {
	return failure.WithRemedy(failure.Errorf(failure.ErrExists, "the cluster %q already exists", i.Name),
		"choose another name, or delete that cluster", i.Remedy(failure.DeleteCluster))
}
