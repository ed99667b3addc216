package spread

import (
	"context"
	"errors"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// restarterSocket is where a restarter has its engine's socket.
const restarterSocket = "/run/docker.sock"

// StartRestarter starts the container that brings the engine's nodes back. After a restart, Docker tries
// once, for 20 s, to attach each node to the overlay. That fails while no manager answers. It also fails
// by a race: Docker first asks the other engines for the overlay's names, and waits 30 s for one that has
// not heard of the restart yet.
//
// A cluster works without a restarter, so a failure only warns.
func (e *Engine) StartRestarter(ctx context.Context, cluster state.Identity) error {
	restarter, err := cluster.Create(ctx, e.Engine, engine.Spec{
		Name: cluster.NameOf(state.Restarter) + "-" + e.Name, Image: e.Base, StopSignal: "SIGKILL",
		Command: nodefs.Script("restarter", restarterSocket, cluster.Selector()), Labels: state.RestarterLabels(e.Name),
		SocketClient: true,
		Binds:        []engine.Bind{{Source: e.Host.Socket(), Target: restarterSocket, MustExist: true}},
	}, state.Restarter)
	if err == nil {
		err = restarter.Start(ctx)
	}
	if err == nil {
		err = checkOwnEngine(ctx, restarter)
	}
	if err == nil {
		err = restarter.MarkComplete(ctx)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	e.Events.Warnf("after the engine %s restarts, its nodes may stay stopped until the cluster is started: kjoin cannot use its socket %s: %v", e.Name, e.Host.Socket(), err)
	if restarter.ID == "" {
		return nil
	}
	return restarter.Remove(ctx)
}

// checkOwnEngine fails if a restarter's socket belongs to another engine of the same machine, or to none.
func checkOwnEngine(ctx context.Context, restarter state.Container) error {
	err := restarter.Run(ctx, node.Command{Args: []string{
		"curl", "--silent", "--fail", "--noproxy", "*", "--max-time", "10", "--unix-socket", restarterSocket, "http://engine/containers/" + restarter.ID + "/json",
	}})
	if _, exited := errors.AsType[*node.ExitError](err); exited {
		return errors.New("that engine does not answer there")
	}
	return err
}
