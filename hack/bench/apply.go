package main

import (
	"context"
	"fmt"
	"strings"
	"time"
)

var (
	rowApplyMount = row{"apply-mount", "apply a new mount on one worker of 1 + 3, usable", seconds}
	rowApplyFlag  = row{"apply-flag", "apply a new API server flag to 1 + 3, usable", seconds}
	rowStatus     = row{"status", "status of 1 + 3", seconds}
)

// measureApplies makes two changes, and keeps both.
func (c *cluster) measureApplies(ctx context.Context) error {
	if err := c.time(rowStatus, func(time.Time) error { return c.do(ctx, "status") }); err != nil {
		return err
	}
	mounted := c.config(c.settings) + fmt.Sprintf("  extraMounts: [{hostPath: %q, containerPath: /from-host}]\n", c.folder)
	if err := c.apply(ctx, rowApplyMount, mounted); err != nil {
		return err
	}
	return c.apply(ctx, rowApplyFlag, mounted+"kubeadmConfigPatches: ['{kind: ClusterConfiguration, apiServer: {extraArgs: {event-ttl: 17m}}}']\n")
}

func (c *cluster) apply(ctx context.Context, r row, config string) error {
	return c.time(r, func(time.Time) error {
		apply := c.command("apply", "cluster", "--config", "-")
		apply.stdin = strings.NewReader(config)
		if _, err := apply.run(ctx); err != nil {
			return err
		}
		// The nodes that have not restarted owe no new report.
		return c.usable(ctx, time.Time{})
	})
}
