// Package diagnose finds the faults that keep a new node from ever becoming
// ready, so that a command can fail before its timeout.
package diagnose

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

const (
	minFreeBytes  = 16 << 20
	minFreeInodes = 100
	// systemd restarts a unit every second, so three restarts are a crash loop.
	unitRestartLimit = 3
	// The higher limit applies to a container that exited with a transient error.
	containerRestartLimit = 2
	transientRestartLimit = 4
)

// No restart cures badFlag or etcdDiskFull, so they count on the first run.
var (
	badFlag = regexp.MustCompile(`^(Error: (unknown flag|invalid argument)|flag provided but not defined)`)
	// etcd preallocates 64 MB, and so runs out of space above minFreeBytes.
	etcdDiskFull = regexp.MustCompile(`"level":"(fatal|panic)".*no space left on device`)
)

// transient matches a program that timed out waiting for another, or was told
// to stop. On a slow machine, its next run may succeed.
var transient = regexp.MustCompile(`[Ll]eader ?election lost|context deadline exceeded|failed to wait for apiserver|Shutting down|SIGTERM`)

// Node returns the first fault that will keep n from ever becoming ready, or nil.
// It takes every restart for a crash, so n must be on its first boot. The fault
// quotes logs, which the caller must redact. err is a failure to examine n.
func Node(ctx context.Context, n node.Node) (fault, err error) {
	out, err := node.Output(ctx, n, nodefs.Script("diagnose")...)
	if err != nil {
		return nil, err
	}
	return parseReport(string(out)).fault(), nil
}

// fault checks causes before their effects: the disk, the units, then the containers.
func (r report) fault() error {
	if d := r.disk; d != nil && d.full() {
		return fmt.Errorf("the disk is full: no space left on device: %d MiB free in /var", d.freeBytes>>20)
	}
	for _, u := range r.units {
		if u.restarts < unitRestartLimit {
			continue
		}
		if fault := keepsExiting(u.name, u.journal); fault != nil {
			return fault
		}
	}
	for _, log := range r.logs {
		if fault := keepsExiting(log.container(), r.crashOutput(log)); fault != nil {
			return fault
		}
	}
	return nil
}

func (d disk) full() bool {
	// A file system that allocates inodes on demand, such as btrfs, reports a total of 0.
	return d.freeBytes < minFreeBytes || (d.totalInodes > 0 && d.freeInodes < minFreeInodes)
}

// crashOutput returns the lines that show why a container cannot run, or nil if it still may.
func (r report) crashOutput(log containerLog) []string {
	var permanent []string
	for _, line := range log.lines {
		if badFlag.MatchString(line) || etcdDiskFull.MatchString(line) {
			message, _, hasTrace := strings.Cut(line, `,"stacktrace"`)
			permanent = append(permanent, message)
			if hasTrace {
				break
			}
		}
	}
	if len(permanent) > 0 || log.restarts < containerRestartLimit {
		return permanent
	}
	// This run may have only just started, so the one before it has the error.
	exited := log
	for _, other := range r.logs {
		if other.folder == log.folder && other.restarts == log.restarts-1 {
			exited = other
		}
	}
	if log.restarts < transientRestartLimit && slices.ContainsFunc(exited.lines, transient.MatchString) {
		return nil
	}
	return exited.lines
}

// keepsExiting returns nil if the program has printed nothing to quote.
func keepsExiting(program string, output []string) error {
	message := summarize(output)
	if message == "" {
		return nil
	}
	return fmt.Errorf("%s keeps exiting: %s", program, message)
}
