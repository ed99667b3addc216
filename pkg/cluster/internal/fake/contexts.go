package fake

import (
	"context"
	"fmt"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
)

// contextEngine is the World under the name of a Docker context.
type contextEngine struct {
	*World
	name string
}

// Reach implements backend.Engine. An engine that Contexts lacks does not answer.
func (w *World) Reach(_ context.Context, name string) (state.Engine, error) {
	if name == "" {
		return w, nil
	}
	if _, found := w.Contexts[name]; !found {
		return nil, fmt.Errorf("%w at %s", engine.ErrUnreachable, name)
	}
	return contextEngine{w, name}, nil
}

func (e contextEngine) Info(context.Context) (engine.Info, error) { return e.Contexts[e.name], nil }

// Swarm puts engines with the World's Info in one Swarm, whose manager is the first.
func (w *World) Swarm(names ...string) {
	w.Contexts = map[string]engine.Info{}
	for i, name := range names {
		info := w.Backend.Host
		info.Swarm = engine.Swarm{NodeID: name, Manager: i == 0, Managers: names[:1]}
		w.Contexts[name] = info
	}
}
