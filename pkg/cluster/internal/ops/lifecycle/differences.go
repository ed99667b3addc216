package lifecycle

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/stack"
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
	if slices.Sort(c.fields); len(c.fields) > 0 {
		c.addf("its config differs in %s", strings.Join(slices.Compact(c.fields), ", "))
	}
	if len(c.found) == 0 {
		return nil
	}
	err := failure.Errorf(failure.ErrRefused, "the cluster %q exists, but is not as asked: %s",
		cluster.Name, strings.Join(c.found, "; "))
	return failure.WithRemedy(err, "ask for what it has, choose another name, or delete it",
		cluster.Remedy(failure.DeleteCluster))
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

// nodes returns the cluster's nodes of a role, in the order of a config.
func (c *comparison) nodes(role config.Role) []state.Container {
	nodes := state.WithRole(c.Complete, state.Role(role))
	slices.SortFunc(nodes, func(a, b state.Container) int { return a.Slot - b.Slot })
	return nodes
}

func (c *comparison) compareCounts() {
	for _, role := range []config.Role{config.ControlPlane, config.Worker} {
		has := len(c.nodes(role)) + c.CountUnseen(c.Record, state.Role(role))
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
	c.compareVersion(c.nodes(config.ControlPlane)[0], version)
	for subnet := range strings.SplitSeq(c.asked.Networking.Subnet, ",") {
		is := func(block state.Block) bool { return block.Subnet.String() == subnet }
		if subnet != "" && !slices.ContainsFunc(c.Record.Network.Blocks, is) {
			c.addf("its network does not have the subnet %s", subnet)
		}
	}
}

func (c *comparison) compareWithConfig(ctx context.Context) error {
	c.fields = differentFields("", settingsOf(*c.Record.Config), settingsOf(c.askedWithDefaults()))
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
		nodes, wanted := c.nodes(role), withRole(c.asked, role)
		for i := range min(len(nodes), len(wanted)) {
			if err := c.compareNode(ctx, nodes[i], wanted[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// comparePorts wants each of the config's ports. Further ones come and go while a cluster lives.
func (c *comparison) comparePorts() {
	for _, mapping := range c.asked.Ports {
		published := slices.ContainsFunc(c.Record.Ports, func(port state.Port) bool {
			return port.Service == nil && port.Port == int(mapping.ContainerPort) && port.Protocol == mapping.Protocol &&
				port.HostAddress.String() == mapping.ListenAddress &&
				(mapping.HostPort == 0 || port.HostPort == int(mapping.HostPort))
		})
		if !published {
			c.fields = append(c.fields, "ports")
		}
	}
}

func (c *comparison) compareNode(ctx context.Context, n state.Container, wanted config.Node) error {
	has, err := machine.ConfigOf(ctx, n)
	if errors.Is(err, fs.ErrNotExist) {
		has, err = c.recordedConfig(n), nil
	}
	if err != nil {
		return err
	}
	if err := c.compareBase(ctx, n, has.Image, wanted.Image); err != nil {
		return err
	}
	has.Image, wanted.Image = "", ""
	has.Engine, wanted.Engine = n.EngineName, cmp.Or(wanted.Engine, n.EngineName)
	// kjoin labels each node of a spread cluster with its engine.
	for _, each := range []*config.Node{&has, &wanted} {
		each.Labels = maps.Clone(each.Labels)
		maps.DeleteFunc(each.Labels, func(key, value string) bool {
			return key == corev1.LabelTopologyZone && value == n.EngineName
		})
	}
	c.fields = append(c.fields, differentFields("nodes.", encode(has), encode(wanted))...)
	return nil
}

// recordedConfig returns the settings of a node of format 1, which holds none itself.
func (c *comparison) recordedConfig(n state.Container) config.Node {
	if at := slices.Index(c.Record.Config.NodeNames(), n.Name()); at >= 0 {
		return c.Record.Config.Nodes[at]
	}
	return config.Node{Role: config.Role(n.Role)}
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

// askedWithDefaults returns the asked config with what a create would decide where it is silent.
func (c *comparison) askedWithDefaults() config.Cluster {
	asked, made := stack.ForRecord(*c.asked), c.Record.Config
	networking := &asked.Networking
	// A cluster from before these two settings has neither.
	if made.Networking.EnforceNetworkPolicy != nil {
		networking.EnforceNetworkPolicy = cmp.Or(networking.EnforceNetworkPolicy, new(!networking.DisableDefaultCNI))
	}
	if made.Networking.LoadBalancerServices != nil {
		byDefault := c.Distro.HasKubeProxy() && !c.Record.KindLabels
		networking.LoadBalancerServices = cmp.Or(networking.LoadBalancerServices, &byDefault)
	}
	if asked.LocalRegistry != nil && made.LocalRegistry != nil {
		asked.LocalRegistry = new(*asked.LocalRegistry)
		asked.LocalRegistry.Port = cmp.Or(asked.LocalRegistry.Port, made.LocalRegistry.Port)
	}
	return asked
}

// settingsOf returns a config less what is compared apart.
func settingsOf(cluster config.Cluster) json.RawMessage {
	cluster.Kind, cluster.APIVersion, cluster.KubernetesVersion, cluster.Nodes, cluster.Ports = "", "", "", nil, nil
	cluster.Networking.OverlayEncrypted = new(network.IsEncrypted(cluster.Networking))
	return encode(cluster)
}

func encode[T config.Cluster | config.Node](value T) json.RawMessage {
	data, _ := json.Marshal(value) // encoding these types cannot fail
	return data
}

// differentFields returns the paths at which two JSON objects differ, down to what is no object.
func differentFields(prefix string, a, b json.RawMessage) (paths []string) {
	var left, right map[string]json.RawMessage
	if json.Unmarshal(a, &left) != nil || json.Unmarshal(b, &right) != nil {
		return []string{strings.TrimSuffix(prefix, ".")}
	}
	for _, key := range slices.Concat(slices.Collect(maps.Keys(left)), slices.Collect(maps.Keys(right))) {
		if !bytes.Equal(left[key], right[key]) {
			paths = append(paths, differentFields(prefix+key+".", left[key], right[key])...)
		}
	}
	return paths
}
