package boot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

// Companions creates and starts the containers that a cluster's Record calls for beside its nodes.
type Companions struct {
	*backend.Cluster
	// Base is the ID of a node image on the first engine. By default it is one that the nodes run.
	Base string
	// Only, if set, selects the companions.
	Only func(companion.Companion) bool
	// New says that the command is creating the cluster.
	New bool
	// Stopped leaves the containers that are created stopped.
	Stopped bool
}

// Ensured holds the steps that Ensure has added.
type Ensured struct {
	// Containers are those of the essential companions. The caller marks new ones complete, or removes them.
	Containers []plan.Result[state.Container]
	essential  []companion.Companion
	all        plan.Steps
}

// Ensure adds a step for each companion, after which its container exists and runs. Each step waits for
// the dependency first. An Optional companion also waits for nodesStarted, and for the other companions.
func (c Companions) Ensure(p *plan.Plan, first, nodesStarted plan.Dependency) (e Ensured) {
	wanted := companion.Of(c.Record)
	slices.SortStableFunc(wanted, func(a, b companion.Companion) int { return cmp.Compare(a.Need, b.Need) })
	others := plan.Steps{nodesStarted}
	for _, each := range wanted {
		if c.IsDown(each.Engine) || c.Only != nil && !c.Only(each) {
			continue
		}
		step := p.Step("start "+each.Title, "", first)
		if each.Need == companion.Optional {
			step.After(others)
		} else {
			others = append(others, step)
		}
		// A start renews the certificate.
		if each.Kubeconfig != "" {
			step.After(nodesStarted)
		}
		e.all = append(e.all, step)
		if !each.IsEssential() {
			step.Do(func(ctx context.Context) error { return c.ensureOrWarn(ctx, each) })
			continue
		}
		container := plan.Make(step, func(ctx context.Context) (state.Container, error) { return c.ensure(ctx, each) })
		e.Containers, e.essential = append(e.Containers, container), append(e.essential, each)
	}
	return e
}

// Await adds the steps that wait until the companions serve, and returns all their steps.
// The first of the nodes is a control plane, which is ready once after is done.
func (e Ensured) Await(p *plan.Plan, nodes plan.Result[[]state.Container], after ...plan.Dependency) plan.Steps {
	done := plan.Steps{e.all}
	for i, each := range e.essential {
		if each.Await != nil {
			step := p.Step("await "+each.Title, "", after...)
			done = append(done, plan.With2(step, e.Containers[i], nodes, each.Await))
		}
	}
	return done
}

// Run is Ensure in a plan of its own, which reports no steps. It returns the essential containers.
func (c Companions) Run(ctx context.Context) (containers []state.Container, err error) {
	var p plan.Plan
	made := plan.All(c.Ensure(&p, nil, nil).Containers)
	plan.With(p.Step("list companions", ""), made, func(_ context.Context, made []state.Container) error {
		containers = made
		return nil
	})
	err = p.Run(ctx, nil)
	return containers, err
}

// EnsureReplaceable makes the pull cache of a running cluster again, and any other Replaceable companion.
func EnsureReplaceable(ctx context.Context, cluster *backend.Cluster) error {
	replaceable := func(c companion.Companion) bool { return c.Need == companion.Replaceable }
	_, err := Companions{Cluster: cluster, Only: replaceable}.Run(ctx)
	return err
}

// ensure starts the container of a companion, and first creates it if it is missing.
func (c Companions) ensure(ctx context.Context, wanted companion.Companion) (state.Container, error) {
	if container, found := wanted.In(c.Containers); found {
		return container, run(ctx, c.Cluster, container)
	}
	return c.create(ctx, wanted)
}

// ensureOrWarn is ensure for a companion that the cluster works without.
func (c Companions) ensureOrWarn(ctx context.Context, wanted companion.Companion) error {
	err := c.renew(ctx, wanted)
	if err == nil || ctx.Err() != nil || c.New && wanted.Need == companion.Replaceable {
		return err
	}
	message := fmt.Sprintf("the %s of %q is down, so %s: %v",
		wanted.Title, c.Name, wanted.Loss, state.WithoutSecrets(err, c.Record.Config))
	if wanted.Need == companion.Optional {
		c.Events.Warnf("%s", message)
		return nil
	}
	c.Events.Advisef(event.Warning, c.Remedy(failure.StartCluster), "%s; to try again, start the cluster", message)
	return nil
}

// renew starts a companion that is not essential, or else makes it again if its Need allows.
func (c Companions) renew(ctx context.Context, wanted companion.Companion) error {
	old, found := wanted.In(c.Containers)
	switch {
	case wanted.Need == companion.Optional && found:
		if err := run(ctx, c.Cluster, old); err != nil {
			return fmt.Errorf("%s does not start: %w", old.Name(), err)
		}
		return nil
	case wanted.Need == companion.Optional && !c.New:
		return nil
	case found && c.isCurrent(ctx, wanted, old) && c.giveKubeconfig(ctx, wanted, old) == nil && old.Start(ctx) == nil:
		return nil
	case found:
		if err := old.Remove(ctx); err != nil {
			return err
		}
	}
	container, err := c.create(ctx, wanted)
	if err == nil {
		// The restart policy is set last, so a container that has one is complete.
		return container.KeepRunning(ctx)
	}
	if container.ID == "" {
		return err
	}
	return errors.Join(err, container.Remove(ctx))
}

// isCurrent reports whether a container is complete, on its network, and made from the Record's settings.
func (c Companions) isCurrent(ctx context.Context, wanted companion.Companion, container state.Container) bool {
	details, inspectErr := container.Inspect(ctx)
	spec, _, err := wanted.Describe(c.Host)
	for key, value := range spec.Labels {
		if details.Labels[key] != value {
			return false
		}
	}
	if slices.ContainsFunc(wanted.Networks, func(on engine.Endpoint) bool { return !slices.Contains(details.Networks, on.Network) }) {
		return false
	}
	return cmp.Or(inspectErr, err) == nil && (details.HasRestartPolicy || c.Temporary) && container.Connected()
}

func (c Companions) create(ctx context.Context, wanted companion.Companion) (state.Container, error) {
	on, err := c.On(ctx, wanted.Engine)
	if err != nil {
		return state.Container{}, err
	}
	spec, files, err := wanted.Describe(on.Host)
	if err != nil {
		return state.Container{}, err
	}
	spec.Name, spec.Labels = wanted.Name, state.WithEngineLabel(spec.Labels, wanted.Engine)
	if spec.Image, err = c.imageOn(ctx, on.Images, wanted); err != nil {
		return state.Container{}, err
	}
	container, err := c.Record.Create(ctx, on.Engine, spec, wanted.Role, files...)
	if err != nil || c.Stopped {
		return container, err
	}
	for _, endpoint := range wanted.Networks {
		// The network of a stopped cluster may have been pruned.
		if err := on.Engine.Connect(ctx, container.ID, endpoint); err != nil && !errors.Is(err, failure.ErrNotFound) {
			return container, err
		}
	}
	if err := c.giveKubeconfig(ctx, wanted, container); err != nil {
		return container, err
	}
	if err := container.Start(ctx); err != nil || wanted.Check == nil {
		return container, err
	}
	return container, wanted.Check(ctx, container)
}

func (c Companions) giveKubeconfig(ctx context.Context, wanted companion.Companion, container state.Container) error {
	if wanted.Kubeconfig == "" {
		return nil
	}
	entry, err := c.InternalEntry(ctx)
	if err != nil {
		return err
	}
	data, err := entry.Marshal()
	return cmp.Or(err, container.WriteFiles(ctx, node.File{Path: wanted.Kubeconfig, Mode: 0o600, Data: data}))
}

// imageOn returns the image that a companion runs on one engine.
func (c Companions) imageOn(
	ctx context.Context, images nodeimage.Builder, wanted companion.Companion,
) (_ string, err error) {
	if wanted.Program != nil {
		return images.Companion(ctx, *wanted.Program)
	}
	base := state.Image{ID: c.Base}
	if base.ID == "" {
		if base.ID, err = c.BaseID(ctx); err != nil {
			return "", err
		}
	}
	// A base has another ID in another kind of image store.
	base, err = images.CopyFrom(ctx, c.Images, base, "copy the node image to "+wanted.Engine)
	return base.ID, err
}
