package actions

import (
	"context"
	"errors"
	"fmt"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
)

// Expect works out what can become ready, and says what cannot.
func (e *Env) Expect(ctx context.Context) error {
	if e.Record.Config.Networking.DisableDefaultCNI {
		// A network plugin that the user has installed shows in its configuration.
		plugins, err := engine.Output(ctx, e.Engine, e.Source.ID, "ls", "/etc/cni/net.d")
		if e.expectReady = len(plugins) > 0; !e.expectReady && err == nil {
			e.Events.Noticef("not waiting for Ready nodes or DNS: the default CNI is disabled, so they come when you install one")
		}
		return err
	}
	e.expectReady = true
	why, err := e.API.WhyNoDNS(ctx)
	if e.expectDNS = why == ""; !e.expectDNS {
		e.Events.Noticef("not waiting for DNS: %s", why)
	}
	return err
}

// AwaitReady waits for a node's first heartbeat since it started, and until it
// takes pods if it can.
func (e *Env) AwaitReady(ctx context.Context, node *Node) error {
	return e.API.AwaitNode(ctx, node.Kubeadm.RegisteredName, node.Started, e.expectReady)
}

// AwaitDNS waits until cluster DNS answers on a node, if it can.
func (e *Env) AwaitDNS(ctx context.Context, node *Node) error {
	for e.expectDNS {
		// The script ends by itself, since nothing can end it from here.
		err := e.Engine.Exec(ctx, node.ID, engine.Command{Args: []string{scripts + "await-dns", "0.05", "20"}})
		if ctx.Err() != nil {
			return fmt.Errorf("%w: cluster DNS does not answer", context.Cause(ctx))
		}
		if exit, ok := errors.AsType[*engine.ExitError](err); !ok || exit.Code != 124 {
			return err
		}
	}
	return nil
}
