package fake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// Exec implements engine.Engine. A command that it does not know succeeds.
func (w *World) Exec(ctx context.Context, name string, command node.Command, _ <-chan engine.Size) error {
	// A script is known by its name.
	if len(command.Args) > 3 && strings.HasPrefix(command.Args[2], "#!") {
		command.Args = command.Args[3:]
	}
	line := strings.Join(command.Args, " ")
	call, duration := Call{Op: "Exec", Target: name, Detail: line}, time.Millisecond
	if strings.Contains(line, "kubeadm init") || strings.Contains(line, "kubeadm join") {
		duration = 500 * time.Millisecond
	}
	var c *container
	var output string
	err := w.slowly(ctx, call, duration, func() (err error) {
		if c, err = w.container(name); err != nil {
			return err
		}
		if !c.running() {
			return failure.Errorf(engine.ErrConflict, "container %s is not running", c.spec.Name)
		}
		if output, err = w.run(c, path.Base(command.Args[0]), line); err != nil {
			return &node.ExitError{Node: name, Args: command.Args, Code: 1, Output: err.Error()}
		}
		return nil
	})
	if err == nil && strings.Contains(line, "kubeadm join") {
		err = w.slowly(ctx, Call{Op: Joining, Target: name}, duration, func() error {
			if !c.running() {
				return &node.ExitError{Node: name, Args: command.Args, Code: 137}
			}
			w.clusterOf(c).finishJoin(c)
			return nil
		})
	}
	if err == nil && command.Stdout != nil && output != "" {
		_, err = io.WriteString(command.Stdout, output)
	}
	return err
}

func (w *World) run(c *container, program, line string) (string, error) {
	switch {
	case strings.Contains(line, "kubeadm init"):
		w.kubeadmInit(c, line)
	case strings.Contains(line, "kubeadm join"):
		return "", w.kubeadmJoin(c)
	case program == "curl" && strings.Contains(line, ":2379/"):
		return w.clusterOf(c).etcd(c, line)
	case program == "diagnose":
		return w.Diagnoses[c.spec.Name], nil
	}
	return "", nil
}

// Logs implements engine.Engine.
func (w *World) Logs(ctx context.Context, name string, _ time.Time, _ bool) (io.ReadCloser, error) {
	var log strings.Builder
	err := w.on(ctx, "Logs", name, "", func(c *container) error {
		if c.running() {
			log.WriteString(nodefs.SystemdUp + "\r\n" + nodefs.ContainerdUp + "\r\n")
		} else {
			log.WriteString("last words\r\n")
		}
		return nil
	})
	return io.NopCloser(strings.NewReader(log.String())), err
}

// Run implements engine.Engine for the host's probe and for the filling of a store.
func (w *World) Run(ctx context.Context, spec engine.Spec) (io.ReadCloser, error) {
	var output strings.Builder
	err := w.do(ctx, "Run", "", spec.Command[3], func() error {
		image, err := w.image(spec.Image)
		switch {
		case err != nil:
			return err
		case spec.GPUs != "" && slices.Contains(w.Lacks, "gpus"):
			return errors.New("the engine has no GPU support")
		case spec.Command[3] == "probe-host":
			output.WriteString("instances=8192\nwatches=524288\ndisk=107374182400\n")
			for _, feature := range spec.Command[4:] {
				fmt.Fprintf(&output, "%s=%s\r\n", feature, map[bool]string{true: "no", false: "yes"}[slices.Contains(w.Lacks, feature)])
			}
		case image.Labels[LabelRefused] != "":
			fmt.Fprintf(&output, "refused=%s\r\n", image.Labels[LabelRefused])
		default:
			store := spec.Volumes[0]
			w.volumes[store.Volume] = engine.Volume{Name: store.Volume, Labels: store.Labels}
			fmt.Fprintf(&output, "version=%s\r\npause=pause:1\r\nprovisioner=provisioner:1\r\nhelper=helper:1\r\nend\r\n", config.DefaultKubernetesVersion)
		}
		return nil
	})
	return io.NopCloser(strings.NewReader(output.String())), err
}

// LabelRefused on an image says why the store script refuses it.
const LabelRefused = "fake.refused"

// CreateVolume implements engine.Engine.
func (w *World) CreateVolume(ctx context.Context, volume engine.Volume) error {
	return w.do(ctx, "CreateVolume", "", volume.Name, func() error {
		if _, exists := w.volumes[volume.Name]; !exists {
			w.volumes[volume.Name] = volume
		}
		return nil
	})
}

// Pipe implements engine.Engine, but the APIs here need no connection.
func (w *World) Pipe(context.Context, string, ...string) (net.Conn, error) {
	return nil, errors.ErrUnsupported
}

// Unpack implements engine.Engine, but the nodes here hold no images.
func (w *World) Unpack(context.Context, string, io.Reader) error { return errors.ErrUnsupported }

// WriteFiles implements engine.Engine.
func (w *World) WriteFiles(ctx context.Context, name string, files []node.File) error {
	return w.on(ctx, "WriteFiles", name, "", func(c *container) error {
		for _, file := range files {
			c.files[file.Path] = file.Data
		}
		return nil
	})
}

// ReadFile implements engine.Engine.
func (w *World) ReadFile(ctx context.Context, name, file string) (data []byte, err error) {
	err = w.on(ctx, "ReadFile", name, file, func(c *container) error {
		var ok bool
		if data, ok = c.files[file]; !ok {
			return failure.Errorf(failure.ErrNotFound, "Could not find the file %s in container %s", file, name)
		}
		return nil
	})
	return data, err
}
