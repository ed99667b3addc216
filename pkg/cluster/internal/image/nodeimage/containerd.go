package nodeimage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
)

// storeOnlyConfig leaves out the plugins that touch the host outside containerd's
// own folders. With the user's IDs on its socket, containerd needs no root.
const storeOnlyConfig = `version = 2
imports = []
disabled_plugins = [
  "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.images", "io.containerd.cri.v1.runtime",
  "io.containerd.internal.v1.opt", "io.containerd.nri.v1.nri",
]
[grpc]
uid = %d
gid = %d
`

// ctrFunc runs ctr in the namespace of Kubernetes.
type ctrFunc func(stdin io.Reader, args ...string) error

// withContainerd runs the containerd in the folder programs on the host, with a
// root and a socket of its own, until use returns.
func withContainerd(ctx context.Context, programs, root string, use func(ctrFunc) error) error {
	// The path of a socket has at most 107 bytes, which the cache folder may exceed.
	state, err := os.MkdirTemp("", "kjoin-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(state)
	config, socket := filepath.Join(state, "config.toml"), filepath.Join(state, "sock")
	if err := os.WriteFile(config, fmt.Appendf(nil, storeOnlyConfig, os.Getuid(), os.Getgid()), 0o600); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	daemonCtx, stop := context.WithCancel(ctx)
	defer stop()
	group.Go(func() error {
		err := run(daemonCtx, withChildren(hostCommand(daemonCtx, filepath.Join(programs, "containerd"),
			"--config", config, "--root", root, "--state", state, "--address", socket)))
		if daemonCtx.Err() == nil {
			return errors.Join(errors.New("containerd ended early"), err)
		}
		return nil
	})
	group.Go(func() error {
		defer stop()
		if err := awaitFile(ctx, socket); err != nil {
			return err
		}
		return use(func(stdin io.Reader, args ...string) error {
			command := hostCommand(ctx, filepath.Join(programs, "ctr"), append([]string{"--address", socket, "--namespace", "k8s.io"}, args...)...)
			command.Stdin = stdin
			return run(ctx, command)
		})
	})
	return group.Wait()
}

func awaitFile(ctx context.Context, name string) error {
	for {
		if _, err := os.Stat(name); !errors.Is(err, os.ErrNotExist) {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
