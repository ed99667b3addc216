package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// Where a workspace mounts volumes. images/node/scripts/snapshot has the same paths.
const (
	dataPath   = "/snapshot"
	mountsPath = "/mnt"
)

// workspace is a container of a base, with a snapshot's volume and some of a cluster's.
// The data is copied between them there, so it does not pass through this process.
type workspace struct{ engine.Tool }

func openWorkspace(ctx context.Context, e Engine, image string, data engine.Mount, mounts ...engine.Mount) (workspace, error) {
	tool, err := e.StartTool(ctx, workspaceSpec(image, data, mounts...))
	return workspace{tool}, err
}

func workspaceSpec(image string, data engine.Mount, mounts ...engine.Mount) engine.Spec {
	data.Target, data.NoCopy = dataPath, true
	return engine.Spec{
		Name: randomName("kjoin-snapshot"), Image: image, Volumes: append(mounts, data),
		// It needs the user IDs and the extended attributes that a node has.
		Privileged: true,
		// A base may declare /var as a volume, and Docker would copy all that is in it.
		Tmpfs: []string{"/run", "/tmp", "/var"},
	}
}

// script runs one of the commands of images/node/scripts/snapshot.
func (w workspace) script(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	return withDiskAdvice(w.Run(ctx, node.Command{Args: nodefs.Script("snapshot", args...), Stdin: stdin, Stdout: stdout}))
}

const freeSpace = "free some space; `docker system df` shows what uses it"

// withDiskAdvice names a full disk as the cause of a script's failure, where it is.
func withDiskAdvice(err error) error {
	exit, ok := errors.AsType[*node.ExitError](err)
	// tar gives no reason for a write that was cut short.
	if !ok || !strings.Contains(exit.Output, "No space left on device") && !strings.Contains(exit.Output, "Wrote only") {
		return err
	}
	return failure.WithFix(fmt.Errorf("the engine's disk is full: %s", engine.LastLines(exit.Output, 3)), freeSpace)
}

// read returns a small file of the snapshot.
func (w workspace) read(ctx context.Context, name string) ([]byte, error) {
	return w.ReadFile(ctx, dataPath+"/"+name)
}

// number runs a command that prints one.
func (w workspace) number(ctx context.Context, command string) (int64, error) {
	var output bytes.Buffer
	if err := w.script(ctx, nil, &output, command); err != nil {
		return 0, err
	}
	return strconv.ParseInt(string(bytes.TrimSpace(output.Bytes())), 10, 64)
}

// volumesOf returns how a workspace mounts the volumes in which some containers keep their data.
func (m *Manifest) volumesOf(ctx context.Context, containers []state.Container) ([]engine.Mount, error) {
	var mounts []engine.Mount
	seen := map[string]bool{}
	for _, c := range containers {
		details, err := c.Inspect(ctx)
		if err != nil {
			return nil, err
		}
		folders := map[string]string{}
		if c.IsNode() {
			folders = map[string]string{"/var": nodeFolder(c.Slot), nodefs.SharedStorage: volumesFolder + "/shared"}
		} else if c.Role == state.Registry {
			folders[nodefs.RegistryStorage] = volumesFolder + "/registry"
		}
		if m.OnlyLayers {
			delete(folders, nodefs.SharedStorage)
		}
		for target, folder := range folders {
			if volume := details.Volumes[target]; volume != "" && !seen[volume] {
				mounts, seen[volume] = append(mounts, engine.Mount{Volume: volume, Target: mountsPath + "/" + folder, NoCopy: true}), true
			}
		}
	}
	return mounts, nil
}
