package companion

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

// restarters has a container for each engine of a spread cluster, which brings the engine's nodes back.
// After a restart, Docker tries once, for 20 s, to attach each node to the overlay. That fails while no
// manager answers. It also fails by a race: Docker first asks the other engines for the overlay's
// names, and waits 30 s for one that has not heard of the restart yet.
// A restarter must start last, or it could start a node while kjoin moves that to a new network.
func restarters(record *state.Record) (all []Companion) {
	if !record.Spread() {
		return nil
	}
	for _, name := range record.EngineNames() {
		all = append(all, Companion{
			Name: record.NameOf(state.Restarter) + "-" + name, Title: "restarter on " + name, Engine: name,
			Need: Optional, Check: checkOwnEngine,
			Loss: "after the engine " + name + " restarts, its nodes may stay stopped until the cluster is started",
			Describe: func(host engine.Info) (engine.Spec, []node.File, error) {
				return engine.Spec{
					Command:    nodefs.Script("restarter", restarterSocket, record.Selector()),
					StopSignal: "SIGKILL", SocketClient: true,
					Binds: []engine.Bind{{Source: host.Socket(), Target: restarterSocket, MustExist: true}},
				}, nil, nil
			},
		})
	}
	return all
}

// checkOwnEngine fails if a restarter's socket belongs to another engine of the same machine, or to none.
func checkOwnEngine(ctx context.Context, restarter state.Container) error {
	err := restarter.Run(ctx, node.Command{Args: []string{
		"curl", "--silent", "--fail", "--noproxy", "*", "--max-time", "10",
		"--unix-socket", restarterSocket, "http://engine/containers/" + restarter.ID + "/json",
	}})
	if _, exited := errors.AsType[*node.ExitError](err); exited {
		return errors.New("the engine does not answer at the socket that kjoin has mounted")
	}
	return err
}
