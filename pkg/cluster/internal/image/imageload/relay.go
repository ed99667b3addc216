package imageload

import (
	"context"
	"crypto/rand"
	"path"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

// Relay is Copy for nodes that share a folder. The images pass through that, and never leave the nodes' engine.
func Relay(ctx context.Context, from Node, names []string, to []Node, folder string, events event.Sink) error {
	if len(to) == 0 {
		return nil
	}
	archive, err := Export(ctx, from, names, folder)
	defer archive.Remove(ctx)
	if err != nil {
		return err
	}
	return plan.Each(to, func(n Node) error {
		return events.Step(stepLoad, n.Name(), func() error { return archive.Import(ctx, n) })
	})
}

// SharedArchive is a file of images in a folder that some nodes share. The zero value holds none.
type SharedArchive struct {
	// Names are those of its images.
	Names []string
	owner Node
	path  string
}

// Export writes those of some images that a node has to a folder. The caller must remove the result, also after an error.
func Export(ctx context.Context, from Node, names []string, folder string) (archive SharedArchive, err error) {
	source, names, err := completeImages(ctx, from, names)
	if err != nil || len(names) == 0 {
		return archive, failure.InStep(stepRead, from.Name(), err)
	}
	archive = SharedArchive{names, from, path.Join(folder, rand.Text()+".tar")}
	err = from.Run(ctx, node.Command{Args: source.exportCommand(names, archive.path)})
	return archive, failure.InStep(stepRead, from.Name(), err)
}

// Import gives a node the archive's images.
func (a SharedArchive) Import(ctx context.Context, to Node) error {
	if a.path == "" {
		return nil
	}
	store, err := inspectStore(ctx, to)
	if err != nil {
		return err
	}
	if err := to.Run(ctx, node.Command{Args: store.importCommand(a.path)}); err != nil {
		return err
	}
	return store.removeReplaced(ctx, a.Names)
}

// Remove removes the file, whether or not ctx has ended. If that fails, the file goes with its folder.
func (a SharedArchive) Remove(ctx context.Context) {
	if a.path == "" {
		return
	}
	ctx, cancel := deadline.ForCleanup(ctx, 30*time.Second)
	defer cancel()
	_ = a.owner.Run(ctx, node.Command{Args: []string{"rm", "-f", a.path}})
}
