package spread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// CheckSwarm refuses engines that are not in one Swarm, of which the first is a manager, or that differ in architecture.
func (engines Engines) CheckSwarm() error {
	refuse := func(fix, format string, args ...any) error {
		return failure.WithFix(failure.Errorf(failure.ErrRefused, format, args...), fix)
	}
	for i, e := range engines {
		first, swarm := engines[0], e.Host.Swarm
		join := fmt.Sprintf("`docker --context %s swarm join-token worker`, and run what that prints with `docker --context %s`", first.Name, e.Name)
		twin := slices.IndexFunc(engines, func(other *Engine) bool { return other.Host.Swarm.NodeID == swarm.NodeID })
		switch {
		case e.Host.Podman:
			return refuse("use Docker engines", "the engine %s is Podman, which has no Swarm", e.Name)
		case e.Host.Architecture != first.Host.Architecture:
			return refuse("use engines of one architecture", "the engine %s runs %s, and %s runs %s", e.Name, e.Host.Architecture, first.Name, first.Host.Architecture)
		case i == 0 && swarm.NodeID == "":
			return refuse(fmt.Sprintf("run `docker --context %s swarm init`, and on each other engine the `docker swarm join` that it prints", e.Name), "the engine %s is in no Swarm", e.Name)
		case i == 0 && !swarm.Manager:
			return refuse("name a manager first; `docker info` on each engine says whether it is one", "the first engine, %s, is no manager of its Swarm", e.Name)
		case swarm.NodeID == "":
			return refuse("run "+join, "the engine %s is in no Swarm", e.Name)
		case !slices.Contains(swarm.Managers, first.Host.Swarm.NodeID):
			return refuse(fmt.Sprintf("run `docker --context %s swarm leave` and %s", e.Name, join), "the engines %s and %s are in different Swarms", first.Name, e.Name)
		case twin != i:
			return refuse("name each engine once", "the contexts %s and %s are one engine", engines[twin].Name, e.Name)
		}
	}
	return nil
}

// addESPState asks the kernel for what Swarm asks of it: ESP in transport mode, with AES-GCM.
// The state lives in a container's own network namespace, so its addresses and its key mean nothing.
var addESPState = []string{
	"ip", "xfrm", "state", "add", "src", "192.0.2.1", "dst", "192.0.2.2", "proto", "esp", "spi", "256",
	"mode", "transport", "aead", "rfc4106(gcm(aes))", "0x" + strings.Repeat("01", 20), "64",
}

// CheckEncryption refuses engines whose kernels cannot encrypt an overlay. Docker only logs that failure.
func (engines Engines) CheckEncryption(ctx context.Context, cluster state.Identity) error {
	return plan.Each(engines, func(e *Engine) error {
		spec := engine.Spec{
			Name: fmt.Sprintf("kjoin-esp-%s-%d", cluster.ID, slices.Index(engines, e)), Image: e.Base, Privileged: true,
		}
		cluster.Label(&spec, state.Tool)
		tool, err := e.Engine.StartTool(ctx, spec)
		if err != nil {
			return err
		}
		err = tool.Run(ctx, node.Command{Args: addESPState})
		if exit, ok := errors.AsType[*node.ExitError](err); ok {
			err = failure.Errorf(failure.ErrRefused,
				"the kernel of the engine %s cannot encrypt the overlay network with IPsec's ESP: %s",
				e.Name, strings.TrimSpace(exit.Output))
			err = failure.WithFix(err, "use a kernel with the module esp4; or, if you trust the machines' network, "+
				"set networking.encryptOverlay to false in a config file")
		}
		return cmp.Or(err, tool.Close(ctx))
	})
}

// overlayLimit is how long Swarm gets to attach a container on each engine, and to pass their packets.
const overlayLimit = 20 * time.Second

// CheckOverlay sends a packet of the largest size from each engine to each other one, by name. It returns
// that size, the overlay's MTU. Its containers stay until Release: an engine leaves the network with its
// last container, and if it comes back at once, it may learn the others' names only 30 s later.
func (engines Engines) CheckOverlay(ctx context.Context, cluster state.Identity, network string) (mtu int, err error) {
	limited, cancel := deadline.Within(ctx, overlayLimit)
	defer cancel()
	var names []string
	for i := range engines {
		names = append(names, fmt.Sprintf("kjoin-overlay-%s-%d", cluster.ID, i))
	}
	answers := make([]string, len(engines))
	err = plan.Each(engines, func(e *Engine) (err error) {
		spec := engine.Spec{Name: names[slices.Index(engines, e)], Image: e.Base, Endpoint: engine.Endpoint{Network: network}}
		cluster.Label(&spec, state.Tool)
		if e.checker, err = e.Engine.StartTool(limited, spec); err != nil {
			return fmt.Errorf("the engine %s cannot attach a container to the overlay network: %w", e.Name, err)
		}
		return nil
	})
	if err == nil {
		err = plan.Each(engines, func(e *Engine) error {
			at := slices.Index(engines, e)
			output, err := node.Output(limited, e.checker, nodefs.Script("check-overlay", slices.Delete(slices.Clone(names), at, at+1)...)...)
			answers[at] = string(output)
			return err
		})
	}
	if err == nil {
		mtu, err = engines.readAnswers(answers, names)
	}
	if err != nil && ctx.Err() == nil {
		err = failure.WithFix(err, "open 2377/tcp, 7946/tcp, 7946/udp and 4789/udp between the engines' machines, "+
			"and IP protocol 50 unless networking.encryptOverlay is false; "+
			"if the network between them has an MTU below 1500, give that as the cluster's MTU")
	}
	return mtu, err
}

// Release removes the containers of CheckOverlay. One that it fails to remove removes itself.
func (engines Engines) Release(ctx context.Context) {
	_ = plan.Each(engines, func(e *Engine) error {
		checker := e.checker
		if e.checker = (engine.Tool{}); checker.ID == "" {
			return nil
		}
		return checker.Close(ctx)
	})
}

// readAnswers reads what check-overlay has printed on each engine: the MTU, and then the containers that did not answer.
func (engines Engines) readAnswers(answers, names []string) (mtu int, err error) {
	var broken []string
	for from, answer := range answers {
		fields := append(strings.Fields(answer), "")
		if mtu, err = strconv.Atoi(fields[0]); err != nil {
			return 0, fmt.Errorf("the overlay's MTU on the engine %s: %w", engines[from].Name, err)
		}
		for to, name := range names {
			if slices.Contains(fields, name) {
				broken = append(broken, "from "+engines[from].Name+" to "+engines[to].Name)
			}
		}
	}
	if len(broken) > 0 {
		return 0, failure.Errorf(failure.ErrRefused, "the Swarm's overlay network passes no traffic %s", strings.Join(broken, ", "))
	}
	return mtu, nil
}
