package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/current"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Asked is the cluster that a create would make.
type Asked struct {
	// Cluster is a resolved config. If it has no version, any will do.
	*config.Cluster
	// Snapshot is set for a clone, and decides all of its settings but the subnet.
	Snapshot *snapshot.Manifest
}

// check refuses a cluster that differs from what was asked.
func (a Asked) check(ctx context.Context, cluster *backend.Cluster) error {
	c := comparison{Cluster: cluster, asked: a.Cluster}
	if cluster.Conventions.KindLabels && !cluster.Record.KindLabels {
		c.addf("it was not made as kind, so its nodes lack kind's labels")
	}
	c.compareCounts()
	if a.Snapshot != nil {
		c.compareWithSnapshot(a.Snapshot)
	} else if err := c.compareWithConfig(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc(a.Connect, func(name string) bool { return !slices.Contains(cluster.Record.ListedPeers(), name) }) {
		c.fields = append(c.fields, "connect")
	}
	if slices.Sort(c.fields); len(c.fields) > 0 {
		c.addf("its config differs in %s", strings.Join(slices.Compact(c.fields), ", "))
	}
	if len(c.found) == 0 {
		return nil
	}
	err := failure.Errorf(failure.ErrRefused, "the cluster %q exists, but is not as asked: %s",
		cluster.Name, strings.Join(c.found, "; "))
	if a.Snapshot != nil || cluster.Conventions.KindLabels && !cluster.Record.KindLabels {
		return failure.WithRemedy(err, "ask for what it has, choose another name, or delete it", cluster.Remedy(failure.DeleteCluster))
	}
	return failure.WithRemedy(err, "ask for what it has, choose another name, or change it to match a config", cluster.Remedy(failure.ApplyCluster))
}

// comparison collects how a cluster differs from a config.
type comparison struct {
	*backend.Cluster
	asked *config.Cluster
	// found has sentences. fields has only the paths of settings, whose values may be secret.
	found, fields []string
}

func (c *comparison) addf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.found, text) {
		c.found = append(c.found, text)
	}
}

func (c *comparison) compareCounts() {
	for _, role := range []config.Role{config.ControlPlane, config.Worker} {
		has := len(state.WithRole(c.Complete, state.Role(role))) + c.CountUnseen(c.Record, state.Role(role))
		if wants := len(withRole(c.asked, role)); has != wants {
			c.addf("the number of its %s nodes is %d, not %d", role, has, wants)
		}
	}
}

func (c *comparison) compareWithSnapshot(from *snapshot.Manifest) {
	cloned := c.Record.ClonedFrom
	if c.Record.Installed() != from.Record.Installed() || !cloned.IsZero() && !cloned.Equal(from.Created) {
		c.addf("it was not made from that snapshot")
		return
	}
	saved := from.With(state.ControlPlane)[0]
	version := from.Bases[saved.Base].Version
	if at := slices.IndexFunc(from.Record.Nodes, func(n state.Node) bool { return n.Name == saved.Name }); at >= 0 {
		version = cmp.Or(from.Record.Nodes[at].Version, version)
	}
	c.compareVersion(c.Complete[0], version)
	if subnet := c.asked.Networking.Subnet; !current.HasSubnets(c.Record, subnet) {
		c.addf("its network does not have the subnet %s", subnet)
	}
}

func (c *comparison) compareWithConfig(ctx context.Context) error {
	all, err := current.Nodes(ctx, c.Cluster)
	if err != nil {
		return err
	}
	c.fields = current.Differences(*c.Record.Config, current.WithDecisions(c.Cluster, c.asked))
	on, shared := c.Record.Network, c.asked.Networking.Network
	if shared != "" && shared != on.Name && shared != on.Second {
		c.addf("it is not on the network %s", shared)
	}
	c.comparePorts()
	for _, role := range []config.Role{config.ControlPlane, config.Worker} {
		// While a node is out of reach, its neighbours cannot be paired with those of the config.
		if c.CountUnseen(c.Record, state.Role(role)) > 0 {
			continue
		}
		nodes, wanted := current.WithRole(all, role), withRole(c.asked, role)
		for i := range min(len(nodes), len(wanted)) {
			if err := c.compareBase(ctx, nodes[i].Container, nodes[i].Config.Image, wanted[i].Image); err != nil {
				return err
			}
			for _, field := range nodes[i].Differences(wanted[i]) {
				c.fields = append(c.fields, "nodes."+field)
			}
		}
	}
	return nil
}

// comparePorts wants each of the config's ports. Further ones come and go while a cluster lives.
func (c *comparison) comparePorts() {
	for _, mapping := range c.asked.Ports {
		if !slices.ContainsFunc(c.Record.Ports, func(port state.Port) bool { return port.Serves(mapping) }) {
			c.fields = append(c.fields, "ports")
		}
	}
}

// compareBase compares images by their content where it can, since a name may move and two may mean one image.
func (c *comparison) compareBase(ctx context.Context, n state.Container, hasName, wantedName string) error {
	upgraded := c.Record.VersionOf(n) != n.Version
	if wantedName == "" {
		c.compareVersion(n, c.asked.KubernetesVersion)
		defaults := []string{"", nodeimage.DefaultName(n.Version), nodeimage.OfficialName(n.Version)}
		if tagged, _, _ := strings.Cut(hasName, "@"); !upgraded && !slices.Contains(defaults, tagged) {
			c.addf("it runs the image %s, not the default one", hasName)
		}
		return nil
	}
	details, err := n.Inspect(ctx)
	if err != nil {
		return err
	}
	id, name := details.ImageID, hasName
	if upgraded {
		// Such a node has the programs of another image than its container's.
		base := c.Record.Images[0]
		id, name = base.ID, base.Ref
		c.compareVersion(n, base.Version)
	}
	on, err := c.On(ctx, n.EngineName)
	if err != nil {
		return err
	}
	wanted, err := on.Engine.Image(ctx, wantedName)
	if err != nil && !errors.Is(err, failure.ErrNotFound) {
		return err
	}
	switch {
	case wanted.ID == id, err != nil && name == wantedName:
	case name == wantedName:
		c.addf("it runs an earlier image of the name %s", wantedName)
	default:
		c.addf("it runs Kubernetes %s from another image than %s", c.Record.VersionOf(n), wantedName)
	}
	return nil
}

func (c *comparison) compareVersion(n state.Container, wanted string) {
	if has := c.Record.VersionOf(n); wanted != "" && !nodeimage.Matches(has, wanted) {
		c.addf("it runs Kubernetes %s, not %s", has, wanted)
	}
}

func withRole(cluster *config.Cluster, role config.Role) []config.Node {
	return slices.DeleteFunc(slices.Clone(cluster.Nodes), func(n config.Node) bool { return n.Role != role })
}
