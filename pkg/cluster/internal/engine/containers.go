package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/network"
)

// Status is the part of a container that starting, stopping and connecting change.
type Status struct {
	// State is Docker's word: created, running, paused, restarting, exited, dead or removing.
	State string
	// Networks are the names of those that it is connected to.
	Networks []string
}

// Running reports whether the container's processes run.
func (s Status) Running() bool { return s.State == container.StateRunning }

// Alive reports whether the container has processes, which may be frozen.
func (s Status) Alive() bool { return s.Running() || s.Paused() }

// Summary is what a listing says of a container.
type Summary struct {
	ID, Name string
	Labels   map[string]string
	Status
}

// Details is what inspecting a container adds.
type Details struct {
	Summary
	ImageID   string
	StartedAt time.Time
	ExitCode  int
	OOMKilled bool
	// Pid is its first process on the engine's machine, or 0.
	Pid int
	// MemoryLimit is 0 when there is none.
	MemoryLimit int64
	// HasRestartPolicy is true when the container has a restart policy.
	HasRestartPolicy bool
	Ports            []Port
	// Volumes maps a path in the container to the volume that is mounted there.
	Volumes map[string]string
	// Binds does the same for paths of the host.
	Binds map[string]string
	// Raw is Docker's own JSON.
	Raw []byte
}

func labelFilter(label string) filters.Args { return filters.NewArgs(filters.Arg("label", label)) }

// Containers lists the containers that have a label, in any state.
func (d *Client) Containers(ctx context.Context, label string) ([]Summary, error) {
	list, err := listed(d, func() ([]container.Summary, error) {
		return d.api.ContainerList(ctx, container.ListOptions{All: true, Filters: labelFilter(label)})
	})
	if err != nil {
		return nil, d.explain(err)
	}
	var containers []Summary
	for _, raw := range list {
		found := Summary{ID: raw.ID, Labels: raw.Labels, Status: Status{State: raw.State}}
		// A legacy link gives a container further names, of the form /other/alias.
		for _, name := range raw.Names {
			if strings.Count(name, "/") == 1 {
				found.Name = name[1:]
			}
		}
		if raw.NetworkSettings != nil {
			found.Networks = slices.Sorted(maps.Keys(raw.NetworkSettings.Networks))
		}
		containers = append(containers, found)
	}
	return containers, nil
}

// Inspect returns a container's present state.
func (d *Client) Inspect(ctx context.Context, name string) (Details, error) {
	raw, text, err := d.api.ContainerInspectWithRaw(ctx, name, false)
	if err != nil {
		return Details{}, d.explain(err)
	}
	details := Details{
		Summary: Summary{
			ID: raw.ID, Name: strings.TrimPrefix(raw.Name, "/"), Labels: raw.Config.Labels,
			Status: Status{State: raw.State.Status, Networks: slices.Sorted(maps.Keys(raw.NetworkSettings.Networks))},
		},
		ImageID: raw.Image, MemoryLimit: raw.HostConfig.Memory, ExitCode: raw.State.ExitCode, OOMKilled: raw.State.OOMKilled,
		Pid:              raw.State.Pid,
		HasRestartPolicy: !raw.HostConfig.RestartPolicy.IsNone(),
		Volumes:          map[string]string{},
		Binds:            map[string]string{},
		Raw:              text,
	}
	details.StartedAt, _ = time.Parse(time.RFC3339Nano, raw.State.StartedAt)
	for port, bindings := range raw.HostConfig.PortBindings {
		for _, binding := range bindings {
			hostPort, _ := strconv.Atoi(binding.HostPort)
			details.Ports = append(details.Ports, Port{binding.HostIP, hostPort, port.Int(), port.Proto()})
		}
	}
	slices.SortFunc(details.Ports, func(a, b Port) int {
		return cmp.Or(a.ContainerPort-b.ContainerPort, a.HostPort-b.HostPort, strings.Compare(a.Protocol, b.Protocol))
	})
	for _, mounted := range raw.Mounts {
		if mounted.Name != "" {
			details.Volumes[mounted.Destination] = mounted.Name
		} else if mounted.Source != "" {
			details.Binds[mounted.Destination] = mounted.Source
		}
	}
	return details, nil
}

// Create does not give up when ctx ends: Docker would finish the work anyway,
// after the caller had looked for things to clean up.
func (d *Client) Create(ctx context.Context, spec Spec) (string, error) {
	ctx, cancel, err := uninterrupted(ctx)
	if err != nil {
		return "", err
	}
	defer cancel()
	var networking *network.NetworkingConfig
	// The default bridge takes no settings, and Podman knows its name only as a network mode.
	if spec.Endpoint.Network != "" && spec.Endpoint.Network != network.NetworkBridge {
		networking = &network.NetworkingConfig{
			EndpointsConfig: map[string]*network.EndpointSettings{spec.Endpoint.Network: spec.Endpoint.settings()},
		}
	}
	config, host := spec.config(), spec.hostConfig()
	if d.podman {
		if err := d.adaptToPodman(ctx, spec, config, host); err != nil {
			return "", errors.Join(err, d.removeOwnVolumes(ctx, config.Labels))
		}
	}
	created, err := d.api.ContainerCreate(ctx, config, host, networking, nil, spec.Name)
	if err != nil {
		return "", cmp.Or(d.explain(err), d.removeOwnVolumes(ctx, config.Labels))
	}
	return created.ID, nil
}

// uninterrupted returns a context for a short call that must run to its end
// once it has begun.
func uninterrupted(ctx context.Context) (context.Context, context.CancelFunc, error) {
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Minute)
	return ctx, cancel, nil
}

// Start starts a container, unless it runs.
func (d *Client) Start(ctx context.Context, name string) error {
	ctx, cancel, err := uninterrupted(ctx)
	if err != nil {
		return err
	}
	defer cancel()
	return d.explain(d.api.ContainerStart(ctx, name, container.StartOptions{}))
}

// Run starts a container that Docker removes when it ends, and returns its output.
// The container runs on when the output is closed.
func (d *Client) Run(ctx context.Context, spec Spec) (io.ReadCloser, error) {
	spec.autoRemove, spec.Labels = true, WithTemporaryLabels(spec.Labels, false)
	id, err := d.Create(ctx, spec)
	if err != nil {
		return nil, err
	}
	// The log of a container that ends at once would be gone before it could be asked for.
	stream, err := d.api.ContainerAttach(ctx, id, container.AttachOptions{Stream: true, Stdout: true, Stderr: true})
	if err = d.explain(err); err == nil {
		if err = d.Start(ctx, id); err != nil {
			stream.Close()
		}
	}
	if err != nil {
		return nil, cmp.Or(err, RemoveAnyway(ctx, d, id))
	}
	// Docker's client (v28) leaves an attached stream open when its context ends.
	context.AfterFunc(ctx, stream.Close)
	return struct {
		io.Reader
		io.Closer
	}{stream.Reader, stream.Conn}, nil
}

// Stop sends the stop signal, and kills the container after grace.
func (d *Client) Stop(ctx context.Context, name string, grace time.Duration) error {
	options := container.StopOptions{Timeout: new(int(grace.Seconds()))}
	if grace == 0 {
		// Docker would still send the container's own stop signal first.
		options.Signal = "SIGKILL"
	}
	defer d.thawWhileStuck(ctx, name)()
	return d.explain(d.api.ContainerStop(ctx, name, options))
}

// Remove removes a container in any state, with its anonymous volumes.
func (d *Client) Remove(ctx context.Context, name string) error {
	var details Details
	if d.podman {
		// If this fails, so does the removal, unless the container is gone.
		details, _ = d.Inspect(ctx, name)
		// Podman's forced removal first gives the container 10 s to stop.
		if details.Running() {
			_ = d.api.ContainerKill(ctx, name, "KILL")
		}
	}
	if err := d.removeContainer(ctx, name); err != nil {
		return err
	}
	return d.removeOwnVolumes(ctx, details.Labels)
}

// Remover removes containers.
type Remover interface {
	Remove(ctx context.Context, container string) error
}

// RemoveAnyway removes a container whether or not ctx has ended. It gives up on an engine that no longer answers.
func RemoveAnyway(ctx context.Context, e Remover, name string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return e.Remove(ctx, name)
}

func (d *Client) removeContainer(ctx context.Context, name string) error {
	stopThawing := d.thawWhileStuck(ctx, name)
	defer stopThawing()
	for {
		err := d.api.ContainerRemove(ctx, name, container.RemoveOptions{Force: true, RemoveVolumes: true})
		if !cerrdefs.IsConflict(err) || !strings.Contains(err.Error(), "already in progress") {
			return d.explainRemoval(err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// SetRestartPolicy makes Docker restart the container unless it is stopped.
func (d *Client) SetRestartPolicy(ctx context.Context, name string) error {
	_, err := d.api.ContainerUpdate(ctx, name, container.UpdateConfig{
		RestartPolicy: container.RestartPolicy{Name: container.RestartPolicyUnlessStopped},
	})
	return d.explain(err)
}

// SetLimits changes a container's limits. The engine takes 0 for "as it is", and so cannot lift one.
func (d *Client) SetLimits(ctx context.Context, name string, nanoCPUs, memory int64) error {
	_, err := d.api.ContainerUpdate(ctx, name, container.UpdateConfig{
		Resources: container.Resources{NanoCPUs: nanoCPUs, Memory: memory, MemorySwap: memory},
	})
	return d.explain(err)
}

// Wait returns once the container is not running.
func (d *Client) Wait(ctx context.Context, name string) error {
	ended, failed := d.api.ContainerWait(ctx, name, container.WaitConditionNotRunning)
	select {
	case <-ended:
		return nil
	case err := <-failed:
		return d.explain(err)
	}
}

// Logs returns the output since a time; with follow, until the container ends.
func (d *Client) Logs(ctx context.Context, name string, since time.Time, follow bool) (io.ReadCloser, error) {
	options := container.LogsOptions{ShowStdout: true, ShowStderr: true, Follow: follow}
	if !since.IsZero() {
		options.Since = fmt.Sprintf("%d.%09d", since.Unix(), since.Nanosecond())
	}
	logs, err := d.api.ContainerLogs(ctx, name, options)
	return logs, d.explain(err)
}

// Paused reports whether the container's processes are frozen.
func (s Status) Paused() bool { return s.State == container.StatePaused }

// Pause does not give up when ctx ends, so that the caller knows what it has to resume.
func (d *Client) Pause(ctx context.Context, name string) error {
	ctx, cancel, err := uninterrupted(ctx)
	if err != nil {
		return err
	}
	defer cancel()
	return d.explain(d.api.ContainerPause(ctx, name))
}

// Unpause lets a container's frozen processes go on.
func (d *Client) Unpause(ctx context.Context, name string) error {
	return d.explain(d.api.ContainerUnpause(ctx, name))
}
