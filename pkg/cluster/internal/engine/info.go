package engine

import (
	"context"
	"maps"
	"slices"
	"time"
)

// Info describes the engine and its machine.
func (d *Client) Info(ctx context.Context) (Info, error) {
	raw, err := d.api.Info(ctx)
	if err != nil {
		return Info{}, d.explain(err)
	}
	info := Info{
		Host:          d.host,
		Podman:        d.podman,
		StoppedDocker: d.stoppedDocker,
		Version:       raw.ServerVersion,
		APIVersion:    d.api.ClientVersion(),
		OSType:        raw.OSType,
		System:        raw.OperatingSystem,
		Kernel:        raw.KernelVersion,
		Architecture:  raw.Architecture,
		CPUs:          raw.NCPU,
		Memory:        raw.MemTotal,
		CgroupV1:      raw.CgroupVersion != "2",
		Limits:        raw.MemoryLimit && raw.PidsLimit && raw.CPUShares,
		Rootless:      slices.Contains(raw.SecurityOptions, "name=rootless"),
		Remap:         slices.Contains(raw.SecurityOptions, "name=userns"),
		Driver:        raw.Driver,
		RootDir:       raw.DockerRootDir,
		Runtimes:      slices.Sorted(maps.Keys(raw.Runtimes)),
	}
	if d.podman && !info.CgroupV1 {
		if info.Limits, err = d.podmanHasControllers(ctx); err != nil {
			return Info{}, err
		}
	}
	info.Swarm = Swarm{NodeID: raw.Swarm.NodeID, Manager: raw.Swarm.ControlAvailable}
	for _, manager := range raw.Swarm.RemoteManagers {
		info.Swarm.Managers = append(info.Swarm.Managers, manager.NodeID)
	}
	if goarch, ok := map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[raw.Architecture]; ok {
		info.Architecture = goarch
	}
	if now, err := time.Parse(time.RFC3339Nano, raw.SystemTime); err == nil {
		info.ClockSkew = time.Until(now)
	}
	for _, status := range raw.DriverStatus {
		if status[0] == "Backing Filesystem" {
			info.BackingFS = status[1]
		}
	}
	return info, nil
}
