package snapshot

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// A node's layer is what it has changed in its base's files. images/node/scripts/save-layer
// saves it, and the node's own images/node/files/restore unpacks it.

// The files of a layer, in the node's folder of a snapshot. Format 1 has only layerName.
const (
	// memoryName holds the user's files in /tmp, /dev and /run.
	memoryName = "memory.tar"
	// settingsName repeats the files for which isSetting holds.
	settingsName = "settings.tar"
	// removedName lists the base's files that are gone or have another type, each followed by a zero byte.
	removedName = "removed"
)

// notSaved are the paths that Docker or kjoin provides anew in each container.
var notSaved = []string{
	"/.dockerenv", "/etc/hosts", "/etc/hostname", "/etc/resolv.conf",
	nodefs.ProgramsFolder, nodefs.CompleteMark, nodefs.HoldBoot,
}

// prepareLayers does what need not wait until the nodes are frozen.
func (w workspace) prepareLayers(ctx context.Context, nodes []engine.Details) error {
	args := []string{"prepare"}
	for _, n := range nodes {
		args = append(args, strconv.Itoa(n.Pid))
	}
	return w.Run(ctx, node.Command{Args: nodefs.Script("save-layer", args...)})
}

// saveLayer saves a frozen node's layer without some files.
func (w workspace) saveLayer(ctx context.Context, slot int, n engine.Details, skipped []string) error {
	args := []string{"save", strconv.Itoa(slot), strconv.Itoa(n.Pid)}
	add := func(option string, paths []string) {
		for _, path := range paths {
			args = append(args, option+"="+path)
		}
	}
	add("skip", slices.Concat(notSaved, skipped))
	add("bind", slices.Sorted(maps.Keys(n.Binds)))
	var output bytes.Buffer
	if err := w.Run(ctx, node.Command{Args: nodefs.Script("save-layer", args...), Stdout: &output}); err != nil {
		return withDiskAdvice(err)
	}
	if why, refused := strings.CutPrefix(strings.TrimSpace(output.String()), "refused: "); refused {
		return failure.WithFix(failure.Errorf(failure.ErrRefused, "a snapshot could not hold all of %s: %s", n.Name, why),
			"move those files to the node's disk or to /tmp, or unmount that folder")
	}
	return nil
}
