package machine

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

// dyingEngine has one container. It runs no command, and is listed as running until exit.
type dyingEngine struct {
	engine.ContainerEngine
	exit time.Time
}

func (e dyingEngine) Exec(context.Context, string, node.Command, <-chan engine.Size) error {
	return errors.New("error executing setns process")
}

func (e dyingEngine) Inspect(context.Context, string) (details engine.Details, _ error) {
	details.Networks, details.State = []string{"net"}, "running"
	if !time.Now().Before(e.exit) {
		details.State, details.ExitCode = "exited", exitKilled
	}
	return details, nil
}

func (e dyingEngine) Wait(ctx context.Context, _ string) error {
	sleep(ctx, time.Until(e.exit))
	return ctx.Err()
}

func (e dyingEngine) Logs(context.Context, string, time.Time, bool) (io.ReadCloser, error) {
	return nil, errors.ErrUnsupported
}

func TestANodeThatIsSlowToExitIsStillTheCause(t *testing.T) {
	for exitsAfter, want := range map[time.Duration]string{
		time.Millisecond: "its container exited with code 137",
		10 * time.Second: "its container exited with code 137",
		time.Hour:        "kubeadm failed",
	} {
		synctest.Test(t, func(t *testing.T) {
			dying := engine.NewContainer(dyingEngine{exit: time.Now().Add(exitsAfter)}, "id", "worker")
			supervisor := Supervisor{Needed: []state.Container{{Container: dying, Network: "net"}}}
			err := supervisor.Do(t.Context(), func(context.Context) error {
				return failure.InStep("join", "worker", errors.New("kubeadm failed"))
			})
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("with an exit after %s, the error is %v; want %q", exitsAfter, err, want)
			}
		})
	}
}
