// Package diagnose finds the faults that keep a node from ever becoming
// ready, so that a command can fail before its timeout.
package diagnose

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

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
	// A unit that has run for this long has recovered. A kubelet may wait 10 s before each start.
	recoveredAfter = 15 * time.Second
)

// No restart cures badFlag or etcdDiskFull, so they count on the first run.
var (
	badFlag = regexp.MustCompile(`^(Error: (unknown flag|invalid argument)|flag provided but not defined)`)
	// etcd preallocates 64 MB, and so runs out of space above minFreeBytes.
	etcdDiskFull = regexp.MustCompile(`"level":"(fatal|panic)".*no space left on device`)
)

// transient matches a program that timed out waiting for another, or was told
// to stop. On a slow machine, its next run may succeed.
var transient = regexp.MustCompile(`[Ll]eader ?election lost|context deadline exceeded|failed to wait for apiserver|Shutting down|SIGTERM|Error removing old endpoints`)

// peerDown matches a program that exited because another is not up. When a cluster
// starts again, its programs come up in any order.
var peerDown = regexp.MustCompile(`connection refused|no route to host|i/o timeout|handshake timeout`)

// Options say what counts as a fault.
type Options struct {
	// Since is zero for a node on its first boot, where every restart is a crash. For any
	// other it is when the node started, and only a program that still fails counts.
	Since time.Time
	// NoAddons leaves out kube-proxy and CoreDNS.
	NoAddons bool
	// UnitsAreUp says that the units' programs listen, and so have recovered from any restarts.
	UnitsAreUp bool
}

func (o Options) skips(program string) bool {
	return o.NoAddons && (program == "kube-proxy" || program == "coredns")
}

// Node returns the first fault that will keep n from ever becoming ready, or nil. The
// fault quotes logs, which the caller must redact. err is a failure to examine n.
func Node(ctx context.Context, n node.Node, options Options) (fault, err error) {
	out, err := node.Output(ctx, n, nodefs.Script("diagnose", strconv.FormatInt(max(0, options.Since.Unix()), 10))...)
	if err != nil {
		return nil, err
	}
	found := parseReport(string(out))
	if fault = found.fault(options); fault != nil && found.k0s {
		return k0sFault{fault}, nil
	}
	return fault, nil
}

// fault checks causes before their effects: the disk, the units, then the containers.
func (r report) fault(options Options) error {
	isNew := options.Since.IsZero()
	for _, d := range r.disks {
		if d.full() {
			return fmt.Errorf("the disk is full: no space left on device: %d MiB free in %s", d.freeBytes>>20, d.folder)
		}
	}
	for _, u := range r.units {
		if options.UnitsAreUp || u.restarts < unitRestartLimit || !isNew && r.now.Sub(u.started) > recoveredAfter {
			continue
		}
		if fault := keepsExiting(u.name, u.journal); fault != nil {
			return fault
		}
	}
	// A container that cannot start makes those that depend on it exit.
	if fault := r.kubeletFault(options); fault != nil {
		return fault
	}
	output := func(log containerLog) []string { return r.laterCrashOutput(log, options.Since) }
	if isNew {
		output = r.crashOutput
	}
	for _, log := range r.logs {
		if fault := keepsExiting(log.container(), output(log)); fault != nil && !options.skips(log.container()) {
			return fault
		}
	}
	return nil
}

func (d disk) full() bool {
	// A file system that allocates inodes on demand, such as btrfs, reports a total of 0.
	return d.freeBytes < minFreeBytes || (d.totalInodes > 0 && d.freeInodes < minFreeInodes)
}

// permanentErrors returns the lines of a log that no restart cures.
func permanentErrors(log containerLog) (permanent []string) {
	for _, line := range log.lines {
		if badFlag.MatchString(line) || etcdDiskFull.MatchString(line) {
			message, _, hasTrace := strings.Cut(line, `,"stacktrace"`)
			permanent = append(permanent, message)
			if hasTrace {
				break
			}
		}
	}
	return permanent
}

// laterCrashOutput is crashOutput for a node that has booted before, whose counts of restarts
// say nothing. It takes a container that is down, and has exited twice since the boot.
func (r report) laterCrashOutput(log containerLog, since time.Time) []string {
	if r.running == nil || slices.Contains(r.running, log.container()) {
		return nil
	}
	if permanent := permanentErrors(log); len(permanent) > 0 {
		return permanent
	}
	at := slices.IndexFunc(r.logs, func(other containerLog) bool { return other.folder == log.folder && other.restarts == log.restarts-1 })
	runs := []containerLog{log}
	if at >= 0 {
		runs = append(runs, r.logs[at])
	} else if !r.backsOffAgain(log.container(), since) {
		return nil
	}
	for _, run := range runs {
		if message := summarize(run.lines); transient.MatchString(message) || peerDown.MatchString(message) {
			return nil
		}
	}
	return log.lines
}

// crashOutput returns the lines that show why a container cannot run, or nil if it still may.
func (r report) crashOutput(log containerLog) []string {
	if permanent := permanentErrors(log); len(permanent) > 0 || log.restarts < containerRestartLimit {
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

var (
	errorLine  = regexp.MustCompile(`^[EF][0-9]{4} |^Error|^error|^panic|^containerd: |level=fatal|"level":"(fatal|panic)"|flag provided`)
	klogHeader = regexp.MustCompile(`^[EF][0-9]{4} [^\]]*\] `)
)

// summarize returns a program's last three error lines, since a usage text or a
// stack trace may follow them. If there are none, it returns the last five lines.
func summarize(output []string) string {
	var errorLines []string
	for _, line := range output {
		if !errorLine.MatchString(line) {
			continue
		}
		// Without klog's timestamp, an error that every restart repeats is shown once.
		if message := klogHeader.ReplaceAllString(line, ""); message != "" {
			errorLines = append(errorLines, message)
		}
	}
	if len(errorLines) > 0 {
		return strings.Join(last(slices.Compact(errorLines), 3), "\n")
	}
	whole := strings.TrimSpace(strings.Join(output, "\n"))
	return strings.Join(last(strings.Split(whole, "\n"), 5), "\n")
}

func last(lines []string, count int) []string { return lines[max(0, len(lines)-count):] }
