package create

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// newSpecs describes the nodes that a request adds. A node whose container has
// vanished keeps its name and its slot until its Node object is deleted.
func newSpecs(ctx context.Context, cluster *backend.Cluster, objects []kube.Node, request Request) ([]machine.Spec, error) {
	models, err := modelsFor(ctx, cluster, request)
	if err != nil {
		return nil, err
	}
	names, addresses := map[string]bool{}, map[netip.Addr]bool{}
	take := func(name string, own []netip.Addr) {
		names[name] = true
		for _, address := range own {
			addresses[address] = true
		}
	}
	for _, container := range cluster.Containers {
		take(container.Name(), container.Addresses)
	}
	for _, n := range cluster.Unseen(cluster.Record) {
		take(n.Name, network.Of(cluster.Record).Node(n.Slot))
	}
	for _, object := range objects {
		take(object.Name, object.Addresses)
	}
	layout, first := network.Of(cluster.Record), cluster.NameOf(state.Role(request.Role))
	var specs []machine.Spec
	for _, spec := range models {
		spec.Name = first
		for number := 2; names[spec.Name]; number++ {
			spec.Name = first + strconv.Itoa(number)
		}
		if len(spec.Name) > 63 {
			return nil, failure.Errorf(failure.ErrInvalid, "the name %s is too long for a host", spec.Name)
		}
		for slices.ContainsFunc(layout.Node(spec.Slot), func(address netip.Addr) bool { return addresses[address] }) {
			spec.Slot++
		}
		take(spec.Name, layout.Node(spec.Slot))
		specs = append(specs, spec)
	}
	return specs, nil
}

// modelsFor returns the settings and the base of each node that a request adds.
func modelsFor(ctx context.Context, cluster *backend.Cluster, request Request) (models []machine.Spec, _ error) {
	record := cluster.Record
	for _, at := range request.Listed {
		image, err := findBase(ctx, cluster, request.Role, record.Images[at])
		if models = append(models, machine.Spec{Config: record.Config.Nodes[at], Image: image}); err != nil {
			return nil, err
		}
	}
	if models != nil {
		return models, nil
	}
	model, image := config.Node{Role: request.Role}, record.Images[0]
	if at := slices.IndexFunc(record.Config.Nodes, func(n config.Node) bool { return n.Role == request.Role }); at >= 0 {
		model, image = record.Config.Nodes[at], record.Images[at]
	}
	image, err := findBase(ctx, cluster, request.Role, image)
	return slices.Repeat([]machine.Spec{{Config: request.applyTo(model), Image: image}}, request.Count), err
}

// applyTo returns the settings of the config's first node of a role, less its fixed host ports, plus what the request adds.
func (r Request) applyTo(model config.Node) config.Node {
	model.ExtraPortMappings = slices.DeleteFunc(slices.Clone(model.ExtraPortMappings), func(port config.PortMapping) bool {
		return port.HostPort != 0
	})
	labels := map[string]string{}
	maps.Copy(labels, model.Labels)
	maps.Copy(labels, r.Labels)
	model.Labels, model.Engine = labels, r.Engine
	model.Resources = config.Resources{CPUs: cmp.Or(r.Resources.CPUs, model.Resources.CPUs), Memory: cmp.Or(r.Resources.Memory, model.Resources.Memory)}
	model.Taints = append(slices.DeleteFunc(slices.Clone(model.Taints), func(old config.Taint) bool {
		return slices.ContainsFunc(r.Taints, func(taint config.Taint) bool { return taint.Key == old.Key && taint.Effect == old.Effect })
	}), r.Taints...)
	return model
}

// findBase returns one of the Record's images as the engine has it now.
func findBase(ctx context.Context, cluster *backend.Cluster, role config.Role, image state.Image) (state.Image, error) {
	// The ID of a base differs between image stores, and the model's engine may be down. The first is not, and has each base.
	if cluster.Spread() {
		for _, other := range append([]state.Image{image}, cluster.Record.Images...) {
			if _, err := cluster.Engine.Image(ctx, other.ID); err == nil && other.Ref == image.Ref {
				return other, nil
			}
		}
		return image, nil
	}
	_, err := cluster.Engine.Image(ctx, cmp.Or(image.ID, image.Ref))
	if errors.Is(err, failure.ErrNotFound) && image.ID == "" {
		// Format 1 stores only a tag. That was removed, but a node still holds the image.
		var details engine.Details
		details, err = append(cluster.With(state.Role(role)), cluster.Complete...)[0].Inspect(ctx)
		image.ID = details.ImageID
	} else if errors.Is(err, failure.ErrNotFound) {
		// The last node that ran this image is gone, and so is the image.
		image, err = cluster.Images.Named(ctx, image.Ref)
	}
	return image, err
}
