package create

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/hostcheck"
	layout "github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create/actions"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// kjoin picks host ports itself, because Docker would pick others at each start.
// They lie below the kernel's ephemeral ports, so no connection takes one while
// a cluster is stopped, and below NodePorts, which users publish one to one.
const (
	firstPort = 20000
	portCount = 10000
)

// spareStoppedPorts keeps the ports of stopped clusters and nodes from being
// picked. Nothing listens on them, but they are needed at the next start.
func (j *job) spareStoppedPorts(ctx context.Context) error {
	containers, err := j.Engine.Containers(ctx, state.LabelCluster)
	if err != nil {
		return err
	}
	for _, container := range containers {
		if container.Running() {
			continue
		}
		details, err := j.Engine.Inspect(ctx, container.ID)
		if err != nil && !errors.Is(err, failure.ErrNotFound) {
			return err
		}
		for _, port := range details.Ports {
			j.picked[port.HostPort] = true
		}
	}
	return nil
}

// pick fills in a port's HostPort if it has none.
func (j *job) pick(port engine.Port) (engine.Port, error) {
	if port.HostPort != 0 {
		return port, nil
	}
	for _, offset := range rand.Perm(portCount) {
		port.HostPort = firstPort + offset
		if !j.picked[port.HostPort] && !hostcheck.InUse(port) {
			j.picked[port.HostPort] = true
			return port, nil
		}
	}
	return port, errors.New("found no free host port")
}

// pickAPIPort chooses where the API is published.
func (j *job) pickAPIPort(wanted int32) (err error) {
	address := j.Record.Config.Networking.APIServerAddress
	j.apiPort, err = j.pick(engine.Port{HostAddress: address, HostPort: int(wanted), ContainerPort: layout.APIPort, Protocol: "tcp"})
	return err
}

func (j *job) pickNodePorts(node *actions.Node) error {
	for _, mapping := range node.Config.ExtraPortMappings {
		port, err := j.pick(engine.Port{
			HostAddress: mapping.ListenAddress, HostPort: int(mapping.HostPort),
			ContainerPort: int(mapping.ContainerPort), Protocol: strings.ToLower(string(mapping.Protocol)),
		})
		if err != nil {
			return err
		}
		node.Ports = append(node.Ports, port)
	}
	return nil
}

// pickPorts chooses every host port of a new cluster.
func (j *job) pickPorts(ctx context.Context) error {
	if err := j.spareStoppedPorts(ctx); err != nil {
		return err
	}
	cfg := j.Record.Config
	for _, fixed := range hostcheck.FixedPorts(cfg) {
		j.picked[fixed.HostPort] = true
	}
	if err := j.pickAPIPort(cfg.Networking.APIServerPort); err != nil {
		return err
	}
	if j.balancer == "" {
		j.Source.Ports = []engine.Port{j.apiPort}
	}
	if registry := cfg.LocalRegistry; registry != nil {
		port, err := j.pick(engine.Port{HostAddress: registry.ListenAddress, HostPort: int(registry.Port), Protocol: "tcp"})
		if err != nil {
			return err
		}
		registry.Port = int32(port.HostPort) // a port fits
	}
	for _, node := range j.nodes {
		if err := j.pickNodePorts(node); err != nil {
			return err
		}
	}
	return nil
}
