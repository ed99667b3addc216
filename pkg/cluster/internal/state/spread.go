package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// A spread cluster runs on several engines. Each of its objects is labelled with their Docker
// contexts, so any one of them leads a command to the rest. The first engine has the claims,
// the network and the companions.

// Spread reports whether the cluster runs on several engines.
func (i Identity) Spread() bool { return i.Engines != "" }

// EngineNames returns the Docker contexts of the cluster's engines. The only engine of a cluster has the empty name.
func (i Identity) EngineNames() []string { return strings.Split(i.Engines, ",") }

// EngineVolume is on each engine of a spread cluster, and on the one that its create was run against, from
// before the cluster's first object until after its last. The nodes of one engine pass images on through it.
func (i Identity) EngineVolume() engine.Volume {
	return engine.Volume{Name: "kjoin-" + i.Name + "-engines", Labels: i.Labels()}
}

// Mark gives an engine a spread cluster's EngineVolume. It replaces one that names other engines, which an
// earlier cluster of that name has left if it was deleted from elsewhere.
func (i Identity) Mark(ctx context.Context, e Engine) error {
	if !i.Spread() {
		return nil
	}
	mark := i.EngineVolume()
	volumes, err := e.Volumes(ctx, LabelCluster+"="+i.Name)
	if slices.ContainsFunc(volumes, func(v engine.Volume) bool { return v.Name == mark.Name && v.Labels[labelEngines] != i.Engines }) {
		err = e.RemoveVolume(ctx, mark.Name)
	}
	if err != nil {
		return err
	}
	return e.CreateVolume(ctx, mark)
}

// Outage is an engine of a spread cluster that does not answer.
type Outage struct {
	Engine string
	Cause  error
}

// gather returns all of a cluster, given what the engine e has of it.
func gather(ctx context.Context, e Engine, local *Cluster) (*Cluster, error) {
	if !local.Spread() {
		return local, nil
	}
	opened, err := e.Reach(ctx, "")
	if err != nil {
		return nil, err
	}
	names := local.EngineNames()
	parts, errs := make([]*Cluster, len(names)), make([]error, len(names))
	_ = plan.Each(names, func(name string) error {
		at := slices.Index(names, name)
		parts[at], errs[at] = partOn(ctx, e, name, local.Identity)
		return nil
	})
	whole := &Cluster{Identity: local.Identity, engine: e, format: local.format, volumeEngines: map[string]Engine{}}
	for at, part := range parts {
		if errs[at] != nil {
			whole.Outages = append(whole.Outages, Outage{names[at], errs[at]})
			continue
		}
		if at == 0 {
			whole.Identity, whole.engine, whole.Networks = part.Identity, part.engine, part.Networks
		}
		whole.add(part, names[at])
	}
	whole.marked = append(whole.marked, opened)
	whole.sortContainers()
	return whole, context.Cause(ctx)
}

// partOn returns what one engine has of a spread cluster, which may be nothing.
func partOn(ctx context.Context, from Engine, name string, cluster Identity) (*Cluster, error) {
	e, err := from.Reach(ctx, name)
	if err != nil {
		return nil, err
	}
	clusters, err := listOn(ctx, e)
	for _, found := range clusters {
		if found.Name == cluster.Name && found.Engines == cluster.Engines {
			return found, nil
		}
	}
	return &Cluster{Identity: cluster, engine: e}, err
}

// add adds an engine's part. Two contexts may have come to name one engine.
func (c *Cluster) add(part *Cluster, name string) {
	for _, container := range part.Containers {
		seen := slices.ContainsFunc(c.Containers, func(other Container) bool { return other.ID == container.ID })
		if !seen && (container.EngineName == "" || container.EngineName == name) {
			c.Containers = append(c.Containers, container)
		}
	}
	for _, volume := range part.Volumes {
		if c.volumeEngines[volume.Name] == nil {
			c.Volumes, c.volumeEngines[volume.Name] = append(c.Volumes, volume), part.engine
		}
	}
	c.marked = append(c.marked, part.engine)
}

// IsDown reports whether an engine does not answer. The empty name is the first engine.
func (c *Cluster) IsDown(name string) bool {
	return slices.ContainsFunc(c.Outages, func(o Outage) bool { return o.Engine == name || name == "" && o.Engine == c.EngineNames()[0] })
}

// FirstEngineAnswers is true for a cluster that is not spread.
func (c *Cluster) FirstEngineAnswers() bool { return !c.IsDown("") }

// Unseen returns the nodes that a Record has on the engines that do not answer.
func (c *Cluster) Unseen(record *Record) []Node {
	return slices.DeleteFunc(slices.Clone(record.Nodes), func(n Node) bool { return !c.IsDown(n.Engine) })
}

// CountUnseen returns how many Unseen nodes have a role.
func (c *Cluster) CountUnseen(record *Record, role Role) int {
	return len(slices.DeleteFunc(c.Unseen(record), func(n Node) bool { return n.Role != role }))
}

// CheckMajority refuses a change of the Record while half or more of the control planes are
// Unseen. Two halves must not each get a change of their own.
func (c *Cluster) CheckMajority(record *Record) error {
	if unseen := c.CountUnseen(record, ControlPlane); unseen > 0 && unseen >= len(c.With(ControlPlane)) {
		return fmt.Errorf("too few control planes can be reached to change the cluster: %w", c.ErrOutages(record))
	}
	return nil
}

// CheckFirstEngine fails while the first engine does not answer. The error names what the caller needs from it, such as "its lock".
func (c *Cluster) CheckFirstEngine(needed string) error {
	if c.FirstEngineAnswers() {
		return nil
	}
	return fmt.Errorf("the cluster's first engine has %s: %w", needed, c.ErrOutages(nil))
}

// recordHolders returns the nodes that get each change of the Record: the control planes and, since
// their engines may all be down, the first worker on each other engine.
func (c *Cluster) recordHolders() []Container {
	holders := c.With(ControlPlane)
	for _, worker := range c.With(Worker) {
		if !slices.ContainsFunc(holders, func(holder Container) bool { return holder.EngineName == worker.EngineName }) {
			holders = append(holders, worker)
		}
	}
	return holders
}

// removeEngineVolumes leaves for last the engine through which the next command would look for the cluster.
func (c *Cluster) removeEngineVolumes(ctx context.Context) error {
	if len(c.marked) == 0 {
		return nil
	}
	last := len(c.marked) - 1
	opened, err := c.marked[last].Info(ctx)
	for i := 0; i <= last && err == nil; i++ {
		var info engine.Info
		if info, err = c.marked[i].Info(ctx); err == nil && (i == last || info.Swarm.NodeID != opened.Swarm.NodeID || info.Swarm.NodeID == "") {
			err = whileInUse(ctx, func() error { return c.marked[i].RemoveVolume(ctx, c.EngineVolume().Name) })
		}
	}
	return err
}

// ErrOutages names the engines that do not answer and, if record is not nil, their nodes. It is nil if all answer.
func (c *Cluster) ErrOutages(record *Record) error {
	var errs []error
	for _, outage := range c.Outages {
		var nodes []string
		for i := 0; record != nil && i < len(record.Nodes); i++ {
			if record.Nodes[i].Engine == outage.Engine {
				nodes = append(nodes, record.Nodes[i].Name)
			}
		}
		lost := ""
		if len(nodes) > 0 {
			lost = ", with " + strings.Join(nodes, ", ") + ","
		}
		errs = append(errs, fmt.Errorf("the engine %s%s is out of reach (%s)", outage.Engine, lost, outage.Cause.Error()))
	}
	if len(errs) == 0 {
		return nil
	}
	return failure.WithFix(failure.Errorf(failure.ErrRefused, "%w", errors.Join(errs...)), "start that engine, or mend its Docker context")
}

// CheckSeen refuses a name, with or without the cluster's in front, that is one of the Unseen nodes.
func (c *Cluster) CheckSeen(record *Record, name string) error {
	if slices.ContainsFunc(c.Unseen(record), func(n Node) bool { return n.Name == name || n.Name == c.Name+"-"+name }) {
		return c.ErrOutages(record)
	}
	return nil
}

// CheckNotSpread refuses, for a spread cluster, what works on one engine only.
func (i Identity) CheckNotSpread(what string) error {
	if !i.Spread() {
		return nil
	}
	return failure.Errorf(failure.ErrRefused, "the cluster %q runs on several engines, and %s works on one only", i.Name, what)
}

// BaseID returns the ID of a base that the first engine has. A container uses it, so it cannot have been removed.
func (c *Cluster) BaseID(ctx context.Context) (string, error) {
	users := c.Nodes()
	if len(users) == 0 {
		return "", c.ErrIncomplete()
	}
	if claim, found := c.nameClaim(); found {
		users = append(users, claim)
	}
	isOnFirst := func(user Container) bool { return user.Engine == engine.ContainerEngine(c.engine) }
	details, err := users[max(0, slices.IndexFunc(users, isOnFirst))].Inspect(ctx)
	return details.ImageID, err
}
