// Package preload keeps the list of the images that were loaded for a whole cluster,
// and gives them to nodes that join later. Each control plane has the list.
package preload

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/kjoin/kjoin/pkg/cluster/internal/image/imageload"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// Add adds images to a control plane's list. It appends, so that two loads at once lose nothing.
func Add(ctx context.Context, controlPlane node.Node, images []string) error {
	return controlPlane.Run(ctx, node.Command{Args: []string{"tee", "-a", nodefs.LoadedImages}, Stdin: strings.NewReader(strings.Join(images, "\n") + "\n")})
}

// List returns the images on a control plane's list.
func List(ctx context.Context, controlPlane node.Node) ([]string, error) {
	list, err := controlPlane.ReadFile(ctx, nodefs.LoadedImages)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.Compact(slices.Sorted(strings.FieldsSeq(string(list)))), err
}

// Source gives new nodes the images that a cluster's other nodes have. The caller must close it.
type Source struct {
	Images []string
	// Via has them. So do the Holders, each of which gives them to the nodes on its own engine of a spread cluster.
	Via          state.Container
	Holders      []state.Container
	Architecture string

	mu       sync.Mutex
	archives map[string]export
}

// export is the outcome of exporting the images on one engine.
type export struct {
	imageload.SharedArchive
	err error
}

// CopyTo gives one node the images. It may be called for several at once.
func (s *Source) CopyTo(ctx context.Context, to state.Container) error {
	if err := s.copyTo(ctx, to); err != nil || to.Role != state.ControlPlane {
		return err
	}
	return Add(ctx, to, s.Images)
}

func (s *Source) copyTo(ctx context.Context, to state.Container) error {
	fromVia := func() error {
		return imageload.Copy(ctx, s.Via, s.Images, []imageload.Node{to}, imageload.Options{Architecture: s.Architecture})
	}
	if to.EngineName == "" {
		return fromVia()
	}
	// The other new nodes wait, so that the images cross to each engine once, and are exported there once.
	s.mu.Lock()
	at := slices.IndexFunc(s.Holders, func(n state.Container) bool { return n.Running() && n.EngineName == to.EngineName })
	if at < 0 {
		defer s.mu.Unlock()
		to.State = "running"
		s.Holders = append(s.Holders, to)
		return fromVia()
	}
	archive, exported := s.archives[to.EngineName]
	if !exported {
		archive.SharedArchive, archive.err = imageload.Export(ctx, s.Holders[at], s.Images, nodefs.Relay)
		if s.archives == nil {
			s.archives = map[string]export{}
		}
		s.archives[to.EngineName] = archive
	}
	s.mu.Unlock()
	if archive.err != nil {
		return archive.err
	}
	return archive.Import(ctx, to)
}

// Close removes what CopyTo has left on the engines.
func (s *Source) Close(ctx context.Context) {
	for _, archive := range s.archives {
		archive.Remove(ctx)
	}
}
