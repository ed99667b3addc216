package lifecycle

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/imageload"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create/actions"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// loadedList is a file on each control plane with the names of the images that
// were loaded for the whole cluster, which a node that joins later gets too.
const loadedList = "/etc/kjoin/loaded-images"

// runner is a node as imageload sees it.
type runner struct {
	engine engine.Engine
	name   string
}

func (r runner) Name() string { return r.name }

func (r runner) Run(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error {
	return r.engine.Exec(ctx, r.name, engine.Command{Args: command, Stdin: stdin, Stdout: stdout})
}

func (r runner) Unpack(ctx context.Context, archive io.Reader) error {
	return r.engine.Unpack(ctx, r.name, archive)
}

// Load puts the images of an archive into some nodes or, with no names, into
// all. It calls open only when the nodes are known to be there.
func Load(ctx context.Context, site backend.Backend, name string, nodes []string, open func() (io.Reader, error)) ([]string, error) {
	cluster, err := site.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	containers := cluster.Finished
	if len(nodes) > 0 {
		if containers, err = chosen(cluster, nodes); err != nil {
			return nil, err
		}
	}
	var targets []imageload.Node
	for _, node := range containers {
		if !node.Running() {
			return nil, failure.WithFix(failure.Errorf(failure.ErrRefused, "the node %s is not running", node.Name), "start it, or name the others with --nodes")
		}
		targets = append(targets, runner{site.Engine, node.Name})
	}
	archive, err := open()
	if err != nil {
		return nil, err
	}
	images, err := imageload.Load(ctx, archive, targets, imageload.Options{Architecture: site.Host.Architecture, Events: site.Events})
	if err != nil || len(nodes) > 0 {
		return images, err
	}
	controlPlanes := slices.DeleteFunc(slices.Clone(containers), func(node state.Container) bool { return node.Role != state.ControlPlane })
	return images, plan.Each(controlPlanes, func(node state.Container) error { return noteLoaded(ctx, site, node.Name, images) })
}

// noteLoaded appends, so that two loads at once lose nothing.
func noteLoaded(ctx context.Context, site backend.Backend, node string, images []string) error {
	return runner{site.Engine, node}.Run(ctx, strings.NewReader(strings.Join(images, "\n")+"\n"), nil, "tee", "-a", loadedList)
}

// LoadedImages returns the images that were loaded for the whole cluster, as one control plane knows them.
func LoadedImages(ctx context.Context, site backend.Backend, controlPlane *actions.Node) ([]string, error) {
	list, err := site.Engine.ReadFile(ctx, controlPlane.ID, loadedList)
	if errors.Is(err, failure.ErrNotFound) {
		return nil, nil
	}
	images := strings.Fields(string(list))
	slices.Sort(images)
	return slices.Compact(images), err
}

// CopyImages gives a new node the images that another has.
func CopyImages(ctx context.Context, site backend.Backend, images []string, from, to *actions.Node) error {
	err := imageload.Copy(ctx, runner{site.Engine, from.Name}, images, []imageload.Node{runner{site.Engine, to.Name}},
		imageload.Options{Architecture: site.Host.Architecture})
	if err != nil || !to.IsControlPlane() {
		return err
	}
	return noteLoaded(ctx, site, to.Name, images)
}
