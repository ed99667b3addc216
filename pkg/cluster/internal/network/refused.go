package network

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/config"
)

// portTries is how often a command picks its host ports. kjoin cannot see what listens on
// a remote engine's machine, and on this one another program may be quicker.
const portTries = 5

// Attempt is one try of a command that picks host ports.
type Attempt struct {
	// Refused has the ports that the engine has refused in the tries before.
	Refused []int
	// Last says that no further try follows. A try that cannot undo its work sets it.
	Last  bool
	fixed []engine.Port
}

// Repeats reports whether a try that fails with an error is followed by another.
func (a *Attempt) Repeats(err error) bool {
	_, refused := refusedPick(err, a.fixed)
	return refused && !a.Last
}

// RetryPorts calls try again whenever the engine refuses a host port that a config has left to kjoin.
func RetryPorts(ctx context.Context, events event.Sink, cfg *config.Cluster, try func(*Attempt) error) error {
	attempt := &Attempt{fixed: FixedPorts(cfg)}
	for {
		attempt.Last = len(attempt.Refused)+1 == portTries
		err := try(attempt)
		if !attempt.Repeats(err) || ctx.Err() != nil {
			return err
		}
		port, _ := refusedPick(err, attempt.fixed)
		attempt.Refused = append(attempt.Refused, port)
		events.Noticef("the host port %d is in use on the engine's machine; starting over with another", port)
	}
}

var portInMessage = regexp.MustCompile(`(?::|port )(\d{2,5})\b`)

// refusedPick returns the port that the engine has refused, if kjoin picked it and may pick
// another. fixed are the ports that the user has chosen.
func refusedPick(err error, fixed []engine.Port) (picked int, ok bool) {
	if !errors.Is(err, engine.ErrPortInUse) {
		return 0, false
	}
	for _, match := range portInMessage.FindAllStringSubmatch(err.Error(), -1) {
		port, _ := strconv.Atoi(match[1])
		// The host's side comes before the container's.
		if slices.ContainsFunc(fixed, func(other engine.Port) bool { return other.HostPort == port }) {
			return 0, false
		}
		if port >= firstPort && port < firstPort+portCount {
			return port, true
		}
	}
	return 0, false
}
