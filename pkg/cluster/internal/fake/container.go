package fake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

type container struct {
	id, state        string
	spec             engine.Spec
	image            engine.Image
	endpoints        map[string]engine.Endpoint
	volumes          map[string]string
	files            map[string][]byte
	keptRunning, oom bool
	exitCode         int
	started          time.Time
	// networkIDs has the ID that each network had when the container was connected to it.
	networkIDs map[string]string
	// bootedOffline is set if it was on no network when it last started.
	bootedOffline bool
	// copied is set once a copy call has mounted its binds.
	copied bool
	// ended is closed when the container stops running.
	ended chan struct{}
}

func (c *container) running() bool { return c.state == "running" }

func (c *container) up() bool { return c.running() && len(c.endpoints) > 0 }

func (c *container) exit(code int) {
	if c.running() || c.state == "paused" {
		c.state, c.exitCode = "exited", code
		close(c.ended)
	}
}

func (c *container) summary() engine.Summary {
	return engine.Summary{ID: c.id, Name: c.spec.Name, Labels: maps.Clone(c.spec.Labels), Status: engine.Status{State: c.state, Networks: slices.Sorted(maps.Keys(c.endpoints))}}
}

func (w *World) container(name string) (*container, error) {
	for _, c := range w.containers {
		if c.id == name || c.spec.Name == name {
			return c, nil
		}
	}
	return nil, failure.Errorf(failure.ErrNotFound, "No such container: %s", name)
}

// doOn is do for a call that concerns one container.
func (w *World) doOn(ctx context.Context, op, name, detail string, effect func(*container) error) error {
	return w.do(ctx, op, name, detail, func() error {
		c, err := w.container(name)
		if err != nil {
			return err
		}
		return effect(c)
	})
}

func hasLabel(labels map[string]string, label string) bool {
	key, value, exact := strings.Cut(label, "=")
	got, ok := labels[key]
	return ok && (!exact || got == value)
}

// Containers implements backend.Engine.
func (w *World) Containers(ctx context.Context, label string) (found []engine.Summary, err error) {
	err = w.do(ctx, "Containers", "", label, func() error {
		for _, c := range slices.Backward(w.containers) {
			if hasLabel(c.spec.Labels, label) {
				found = append(found, c.summary())
			}
		}
		return nil
	})
	return found, err
}

// Inspect implements backend.Engine.
func (w *World) Inspect(ctx context.Context, name string) (details engine.Details, err error) {
	err = w.doOn(ctx, "Inspect", name, "", func(c *container) error {
		details = engine.Details{
			Summary: c.summary(), MemoryLimit: c.spec.Memory, ImageID: c.image.ID, StartedAt: c.started, ExitCode: c.exitCode, OOMKilled: c.oom,
			HasRestartPolicy: c.keptRunning, Ports: slices.Clone(c.spec.Ports), Volumes: maps.Clone(c.volumes), Raw: fmt.Appendf(nil, "%q", c.spec.Env),
			Binds: map[string]string{},
		}
		if c.running() || c.state == "paused" {
			details.Pid = 1
		}
		for _, bind := range c.spec.Binds {
			details.Binds[bind.Target] = bind.Source
		}
		return nil
	})
	return details, err
}

// Create implements backend.Engine.
func (w *World) Create(ctx context.Context, spec engine.Spec) (id string, err error) {
	err = w.do(ctx, "Create", spec.Name, "", func() error {
		if _, err := w.container(spec.Name); err == nil {
			return failure.Errorf(engine.ErrConflict, "the container name %q is already in use", spec.Name)
		}
		image, err := w.image(spec.Image)
		if err != nil {
			return err
		}
		c := &container{
			id: w.newID(), state: "created", spec: spec, image: image,
			networkIDs: map[string]string{}, endpoints: map[string]engine.Endpoint{}, volumes: map[string]string{}, files: map[string][]byte{},
		}
		c.spec.Name, c.spec.Labels = cmp.Or(spec.Name, "unnamed"+c.id), merged(image.Labels, spec.Labels)
		if spec.Endpoint.Network != "" {
			if err := w.connect(c, spec.Endpoint); err != nil {
				return err
			}
		}
		for _, mount := range spec.Volumes {
			name := cmp.Or(mount.Volume, "anonymous"+w.newID())
			if _, exists := w.volumes[name]; !exists {
				w.volumes[name] = engine.Volume{Name: name, Labels: maps.Clone(mount.Labels)}
			}
			c.volumes[mount.Target] = name
		}
		w.containers, id = append(w.containers, c), c.id
		return nil
	})
	return id, err
}

func merged(under, over map[string]string) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, under)
	maps.Copy(labels, over)
	return labels
}

// Start implements backend.Engine.
func (w *World) Start(ctx context.Context, name string) error {
	return w.doOn(ctx, "Start", name, "", func(c *container) error {
		if c.running() {
			return nil
		}
		if c.state == "paused" {
			return failure.Errorf(engine.ErrConflict, "cannot start a paused container, try unpause instead")
		}
		for name := range c.endpoints {
			if _, err := w.network(c.networkIDs[name]); err != nil {
				return err
			}
		}
		if err := w.checkBinds(c); err != nil {
			return err
		}
		c.bootedOffline = len(c.endpoints) == 0
		if c.spec.GPUs != "" && slices.Contains(w.Lacks, "gpus") {
			return errors.New("the engine has no GPU support")
		}
		for _, other := range w.containers {
			if err := addressConflict(c, other); err != nil && other.running() {
				return err
			}
		}
		c.state, c.started, c.ended = "running", time.Now(), make(chan struct{})
		w.takeOver(c)
		return nil
	})
}

// Stop implements backend.Engine.
func (w *World) Stop(ctx context.Context, name string, grace time.Duration) error {
	return w.doOn(ctx, "Stop", name, "within "+grace.String(), func(c *container) error { c.exit(0); return nil })
}

// Remove implements backend.Engine.
func (w *World) Remove(ctx context.Context, name string) error {
	return w.do(ctx, "Remove", name, "", func() error {
		if c, _ := w.container(name); c != nil {
			w.removeWithVolumes(c)
		}
		return nil
	})
}

func (w *World) removeWithVolumes(c *container) {
	w.removeContainer(c)
	for _, mount := range c.spec.Volumes {
		successor := func(other *container) bool { return other.volumes["/var"] == c.volumes[mount.Target] }
		if mount.Volume == "" && !slices.ContainsFunc(w.containers, successor) {
			delete(w.volumes, c.volumes[mount.Target])
		}
	}
}

func (w *World) removeContainer(c *container) {
	c.exit(137)
	w.containers = slices.DeleteFunc(w.containers, func(other *container) bool { return other == c })
}

// SetRestartPolicy implements backend.Engine.
func (w *World) SetRestartPolicy(ctx context.Context, name string) error {
	return w.doOn(ctx, "SetRestartPolicy", name, "", func(c *container) error { c.keptRunning = true; return nil })
}

// SetLimits implements backend.Engine.
func (w *World) SetLimits(ctx context.Context, name string, nanoCPUs, memory int64) error {
	return w.doOn(ctx, "SetLimits", name, "", func(c *container) error {
		c.spec.NanoCPUs, c.spec.Memory = cmp.Or(nanoCPUs, c.spec.NanoCPUs), cmp.Or(memory, c.spec.Memory)
		return nil
	})
}

// Wait implements backend.Engine.
func (w *World) Wait(ctx context.Context, name string) error {
	var ended chan struct{}
	if err := w.doOn(ctx, "Wait", name, "", func(c *container) error { ended = c.ended; return nil }); err != nil || ended == nil {
		return err
	}
	select {
	case <-ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Logs implements backend.Engine.
func (w *World) Logs(ctx context.Context, name string, _ time.Time, _ bool) (io.ReadCloser, error) {
	var log strings.Builder
	err := w.doOn(ctx, "Logs", name, "", func(c *container) error {
		if c.running() && w.FloodedConsoles {
			log.WriteString(strings.Repeat("x", 1<<20))
		} else if c.running() {
			log.WriteString(nodefs.SystemdUp + "\r\n" + nodefs.ContainerdUp + "\r\n")
		} else {
			log.WriteString("last words\r\n")
		}
		return nil
	})
	return io.NopCloser(strings.NewReader(log.String())), err
}
