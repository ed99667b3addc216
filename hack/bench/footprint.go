package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

// These scripts run in the nodes, so they also work on an engine in a virtual
// machine. Each prints lines of a name and a number.
const (
	// A node's process list includes its pods. A process may end before it is read.
	memoryScript = `
for file in /proc/[0-9]*/smaps_rollup; do [[ $file == /proc/$$/* ]] || files+=("$file"); done
grep -shE '^(Rss|Pss):' "${files[@]}" || (($? == 2))`
	// The root of a node's cgroups counts its pods too.
	cpuScript = `
used() {
  if [[ -f /sys/fs/cgroup/cgroup.controllers ]]; then
    read -r _ micros </sys/fs/cgroup/cpu.stat
  else
    micros=$(($(</sys/fs/cgroup/cpuacct/cpuacct.usage) / 1000))
  fi
}
used; before=$micros; sleep "$1"; used
echo micros $((micros - before)); echo since-boot $micros`
	// One file system only, and not the store: those mounts would count layers again. A file may
	// go while du runs.
	diskScript = `{ du -sx --block-size=1 --exclude '*/snapshots/*/store' "$@" || true; } | while read -r size _; do echo bytes "$size"; done`
)

// inNodes runs a script in all nodes at once, and returns all their output.
func (c *cluster) inNodes(ctx context.Context, script string, args ...string) (string, error) {
	nodes, err := c.containers(ctx)
	if err != nil {
		return "", err
	}
	// The simulator has no shell.
	nodes = slices.DeleteFunc(nodes, func(name string) bool { return name == c.name+"-simulator" })
	if len(nodes) != c.nodes() {
		return "", fmt.Errorf("%d containers run, not %d", len(nodes), c.nodes())
	}
	outputs := make([]string, len(nodes))
	var group errgroup.Group
	for i, node := range nodes {
		group.Go(func() (err error) {
			outputs[i], err = inNode(ctx, node, script, args...)
			return err
		})
	}
	err = group.Wait()
	return strings.Join(outputs, "\n"), err
}

func inNode(ctx context.Context, node, script string, args ...string) (string, error) {
	return docker(ctx, append([]string{"exec", node, "bash", "-ec", script, "bench"}, args...)...)
}

// total adds up the numbers that follow a name at the start of a line.
func total(text, name string) float64 {
	sum := 0.0
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == name {
			value, _ := strconv.ParseFloat(fields[1], 64)
			sum += value
		}
	}
	return sum
}

func (c *cluster) measureIdle(ctx context.Context) error {
	if err := sleep(ctx, c.settle); err != nil {
		return err
	}
	output, err := c.inNodes(ctx, cpuScript, fmt.Sprint(c.window.Seconds()))
	if err != nil {
		return err
	}
	c.record(rowCPU, total(output, "micros")/float64(c.window.Microseconds()))
	return c.measureMemory(ctx, rowRSS, rowPSS)
}

// measureMemory sums RSS, which counts a page for each process that maps it, and
// PSS, which counts it once.
func (c *cluster) measureMemory(ctx context.Context, rss, pss row) error {
	output, err := c.inNodes(ctx, memoryScript)
	if err != nil {
		return err
	}
	c.record(rss, total(output, "Rss:")/1024)
	c.record(pss, total(output, "Pss:")/1024)
	return nil
}

// measureDisk sums the containers' writable layers and the nodes' volumes, on the
// main engine. It leaves out kjoin's shared store which, like an image, belongs to no cluster.
func (c *cluster) measureDisk(ctx context.Context) error {
	all, err := c.containers(ctx, "--all")
	if err != nil {
		return err
	}
	shared, err := docker(ctx, "volume", "ls", "--quiet", "--filter", "label=io.kjoin.store")
	if err != nil {
		return err
	}
	const format = `bytes {{.SizeRw}} {{if .State.Running}}{{range .Mounts}}{{if eq .Type "volume"}}{{.Name}}:{{.Destination}} {{end}}{{end}}{{end}}`
	size := 0.0
	for _, container := range all {
		layer, err := docker(ctx, "container", "inspect", "--size", "--format", format, container)
		if err != nil {
			return err
		}
		size += total(layer, "bytes")
		if volumes := ownVolumes(strings.Fields(layer)[2:], strings.Fields(shared)); len(volumes) > 0 {
			output, err := inNode(ctx, container, diskScript, volumes...)
			if err != nil {
				return err
			}
			size += total(output, "bytes")
		}
	}
	c.record(rowDisk, size/1e6)
	return nil
}

// ownVolumes returns the paths of those mounts, each VOLUME:PATH, whose volume is not shared.
func ownVolumes(mounts, shared []string) []string {
	var paths []string
	for _, mount := range mounts {
		if volume, path, _ := strings.Cut(mount, ":"); !slices.Contains(shared, volume) {
			paths = append(paths, path)
		}
	}
	return paths
}
