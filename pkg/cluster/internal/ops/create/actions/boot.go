package actions

import (
	"bufio"
	"context"
	"errors"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
)

// A node prints these lines as it boots. One of format 1 prints only the second.
const (
	systemdLine    = "kjoin: systemd is up"
	containerdLine = "kjoin: node is up"
)

// Boot starts a node's container, unless it runs, and waits until commands can
// be run in it. It watches the log rather than try: on cgroup v2, a command that
// comes too early keeps the node from setting up its cgroups.
func (e *Env) Boot(ctx context.Context, node *Node) error {
	if err := e.Engine.Start(ctx, node.ID); err != nil {
		return err
	}
	details, err := e.Engine.Inspect(ctx, node.ID)
	if err != nil {
		return err
	}
	node.Started = details.StartedAt
	e.supervisor.add(node)
	log, err := e.Engine.Logs(ctx, node.ID, node.Started, true)
	if err != nil {
		return err
	}
	defer log.Close()
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.Contains(lines.Text(), containerdLine) || node.EarlyBoot && strings.Contains(lines.Text(), systemdLine) {
			return nil
		}
	}
	if err := e.checkAlive(ctx, node); err != nil {
		return err
	}
	return errors.New("its log ended before it was up")
}

// Hook runs the user's commands in a node, each in a shell of its own.
func (e *Env) Hook(ctx context.Context, node *Node, commands []string) error {
	for _, command := range commands {
		var output strings.Builder
		err := e.exec(ctx, node, engine.Command{Args: []string{"bash", "-ec", "exec 2>&1; " + command}, Stdout: &output})
		if err != nil {
			return err
		}
		if output.Len() > 0 {
			e.Events.Debugf("%s: %s", node.Name, e.Redact(strings.TrimSpace(output.String())))
		}
	}
	return nil
}
