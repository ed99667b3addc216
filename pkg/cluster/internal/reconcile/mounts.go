package reconcile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// hiddenFiles names each new mount that would cover files of a node.
func (d *decision) hiddenFiles(ctx context.Context) (losses []string, _ error) {
	for _, m := range d.staying {
		for _, mount := range mountsOf(d.wanted(m)) {
			// A node that is stopped has passed this check in the apply that stopped it.
			if slices.Contains(targetsOf(m.Stored), mount.ContainerPath) || !m.Running() {
				continue
			}
			const script = `[ ! -e "$0" ] || { stat -L -c %F "$0"; find -H "$0" ! -type d ! -empty -print -quit; }`
			output, err := node.Output(ctx, m, "sh", "-c", script, mount.ContainerPath)
			if err != nil {
				return nil, err
			}
			kind, file, exists := strings.Cut(string(output), "\n")
			if info, err := os.Stat(mount.HostPath); exists && err == nil && m.host.SharesHost() && info.IsDir() != (kind == "directory") {
				return nil, failure.Errorf(failure.ErrRefused, "%s cannot be mounted at %s in %s, which is a %s", mount.HostPath, mount.ContainerPath, m.Name(), kind)
			}
			if file != "" {
				losses = append(losses, fmt.Sprintf("the mount at %s hides files of %s, such as %s", mount.ContainerPath, m.Name(), strings.TrimSpace(file)))
			}
		}
	}
	return losses, nil
}

func targetsOf(n config.Node) (targets []string) {
	for _, mount := range mountsOf(n) {
		targets = append(targets, mount.ContainerPath)
	}
	return targets
}

// unmountedClaims names the claims whose data is in a folder of the host that a node would no longer see there.
func (d *decision) unmountedClaims(ctx context.Context, api kube.API) (losses []string, _ error) {
	for _, m := range d.staying {
		for _, mount := range mountsOf(m.Config) {
			if slices.ContainsFunc(mountsOf(d.wanted(m)), func(other config.Mount) bool {
				return other.ContainerPath == mount.ContainerPath && other.HostPath == mount.HostPath
			}) {
				continue
			}
			claims, err := claimsIn(ctx, api, d.before.facts.ObjectName(m.Hostname()), mount.ContainerPath)
			if err != nil {
				return nil, err
			}
			if len(claims) > 0 {
				losses = append(losses, fmt.Sprintf("%s no longer mounts %s, which holds the data of the claim %s", m.Name(), mount.HostPath, failure.FirstFew(claims)))
			}
		}
	}
	return losses, nil
}

func claimsIn(ctx context.Context, api kube.API, objectName, folder string) (claims []string, err error) {
	if nodefs.Within(nodefs.LocalVolumes, folder) {
		if claims, err = api.LocalClaims(ctx, objectName); err != nil {
			return nil, err
		}
	}
	found, err := api.Losses(ctx, objectName)
	for _, paths := range []map[string]string{found.HostPaths, found.IdleHostPaths} {
		for claim, path := range paths {
			if nodefs.Within(nodefs.Resolve(path), folder) {
				claims = append(claims, claim)
			}
		}
	}
	return claims, err
}

// tryContainers starts a container with each node's new mounts and GPUs. Only a node that starts can be replaced again.
func (d *decision) tryContainers(ctx context.Context) error {
	tried := map[string]bool{}
	for _, m := range d.staying {
		spec := d.after.spec(m)
		key := fmt.Sprint(spec.Config.ExtraMounts, spec.Config.GPUs, spec.Config.Resources)
		if !d.work.Nodes[m.Slot].Container || tried[key] {
			continue
		}
		tried[key], spec.Name = true, m.Name()
		output, err := d.Engine.Run(ctx, d.Distro.Factory(0).Trial(spec, m.details.ImageID))
		if err != nil {
			return failure.Errorf(failure.ErrRefused, "the engine cannot start %s with its new settings: %w", m.Name(), err)
		}
		_, err = io.Copy(io.Discard, output)
		if err := errors.Join(err, output.Close()); err != nil {
			return err
		}
	}
	return nil
}
