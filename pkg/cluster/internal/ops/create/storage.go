package create

import (
	"context"
	"fmt"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/spread"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// volatileEtcdWarnings warns of control planes whose etcd does not outlive a stop.
func volatileEtcdWarnings(storage distro.Storage, nodes []machine.Spec) []string {
	for _, spec := range nodes {
		if where := storage.VolatileEtcd(spec.WritableMounts()); where != "" && spec.IsControlPlane() {
			return []string{fmt.Sprintf("etcd keeps its data in %s, so the data does not outlive a stop or a restart of Docker", where)}
		}
	}
	return nil
}

// privateUse is a path of the host in which a node keeps its private state.
type privateUse struct {
	distro.PrivatePath
	node, onHost, target, source string
}

func privateUses(storage distro.Storage, name string, controlPlane bool, mounts machine.Mounts) (uses []privateUse) {
	for _, private := range storage.PrivatePaths(controlPlane) {
		if onHost, target := mounts.Locate(private.Path); onHost != "" {
			uses = append(uses, privateUse{private, name, onHost, target, mounts[target]})
		}
	}
	return uses
}

// checkPrivateState refuses mounts with which new nodes would share their private state,
// with each other or with a node that has one of the uses in taken. It returns their own uses.
func checkPrivateState(storage distro.Storage, nodes []machine.Spec, taken []privateUse) (own []privateUse, err error) {
	byPath := map[string][]privateUse{}
	for _, use := range taken {
		byPath[use.onHost] = append(byPath[use.onHost], use)
	}
	for _, spec := range nodes {
		for _, use := range privateUses(storage, spec.Name, spec.IsControlPlane(), spec.WritableMounts()) {
			others := byPath[use.onHost]
			if at := slices.IndexFunc(others, func(other privateUse) bool { return other.node != use.node && (other.Writer || use.Writer) }); at >= 0 {
				return nil, failure.WithFix(
					failure.Errorf(failure.ErrInvalid, "%s and %s would share the host's %s, mounted at %s, which holds %s", others[at].node, use.node, use.source, use.target, use.Holds),
					"give each node a folder of its own in the config's extraMounts; an added node gets the mounts of the first node of its role")
			}
			byPath[use.onHost], own = append(others, use), append(own, use)
		}
	}
	return own, nil
}

// checkPrivateStateOnEngines checks the command's nodes, each against those of its own machine.
func (c command) checkPrivateStateOnEngines(ctx context.Context, storage distro.Storage, except string) error {
	return plan.Each(c.engines, func(e *spread.Engine) error {
		return checkPrivateStateOnEngine(ctx, e.Engine, storage, e.Own(c.request.Nodes), except)
	})
}

// checkPrivateStateOnEngine is checkPrivateState, for nodes of one engine, against those of every cluster but the one named in except.
func checkPrivateStateOnEngine(ctx context.Context, e state.Engine, storage distro.Storage, nodes []machine.Spec, except string) error {
	if own, err := checkPrivateState(storage, nodes, nil); err != nil || len(own) == 0 {
		return err
	}
	clusters, err := state.List(ctx, e)
	if err != nil {
		return err
	}
	var taken []privateUse
	for _, cluster := range slices.DeleteFunc(clusters, func(c *state.Cluster) bool { return c.Name == except }) {
		for _, n := range cluster.Nodes() {
			if site := nodes[0].Site.Name; site != "" && n.EngineName != "" && n.EngineName != site {
				continue
			}
			mounts, err := machine.MountsOf(ctx, n)
			if err != nil {
				return err
			}
			taken = append(taken, privateUses(storage, n.Name(), n.Role == state.ControlPlane, mounts)...)
		}
	}
	_, err = checkPrivateState(storage, nodes, taken)
	return err
}
