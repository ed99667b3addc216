// Package transfer gives nodes the Kubernetes programs and images of a base that they do not run.
package transfer

import (
	"context"
	"crypto/rand"
	"io"
	"strings"
	"sync"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// Source is a container of a base. The caller must close it.
type Source struct {
	engine.Tool
	// serve starts its containerd, once.
	serve func() error
}

// Open starts a Source, which serves as long as ctx lasts.
func Open(ctx context.Context, e engine.ToolStarter, base state.Image) (Source, error) {
	tool, err := e.StartTool(ctx, engine.Spec{
		Name: "kjoin-transfer-" + strings.ToLower(rand.Text()[:12]), Image: base.ID, Privileged: true,
		Volumes: []engine.Mount{nodeimage.StoreMount(base)}, Tmpfs: []string{"/run", "/tmp"},
	})
	return Source{tool, sync.OnceValue(func() error {
		const seed = "/tmp/seed"
		if err := tool.Run(ctx, node.Command{Args: nodefs.Program("store", "seed", seed)}); err != nil {
			return err
		}
		return tool.Run(ctx, node.Command{Args: nodefs.Script("transfer", "serve", seed)})
	})}, err
}

// Programs replaces some of a node's programs with the base's.
func (s Source) Programs(ctx context.Context, to node.Node, names ...string) error {
	for _, name := range names {
		if err := s.copy(ctx, to, []string{"send", name}, []string{"receive", name}); err != nil {
			return err
		}
	}
	return nil
}

// Images loads into a node those of the base's images whose names match an extended regular expression.
func (s Source) Images(ctx context.Context, to node.Node, pattern string) error {
	if err := s.serve(); err != nil {
		return err
	}
	return s.copy(ctx, to, []string{"send-images", pattern}, []string{"receive-images", pattern})
}

func (s Source) copy(ctx context.Context, to node.Node, send, receive []string) error {
	return plan.Pipe(
		func(out io.Writer) error {
			return s.Run(ctx, node.Command{Args: nodefs.Script("transfer", send...), Stdout: out})
		},
		func(in io.Reader) error {
			return to.Run(ctx, node.Command{Args: nodefs.Script("transfer", receive...), Stdin: in})
		})
}
