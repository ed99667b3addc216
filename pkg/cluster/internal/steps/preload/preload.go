// Package preload loads images into nodes. It keeps the list of those that were loaded for a whole cluster,
// and gives them to nodes that join later. Each control plane has the list.
package preload

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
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

// Remove removes some images from a node, and from its list.
func Remove(ctx context.Context, n state.Container, images []string) error {
	listed, err := List(ctx, n)
	if kept := without(listed, images); len(kept) < len(listed) {
		err = n.WriteFiles(ctx, node.File{Path: nodefs.LoadedImages, Mode: 0o644, Data: []byte(strings.Join(kept, "\n") + "\n")})
	}
	return cmp.Or(err, imageload.Remove(ctx, n, images))
}

// Source gives new nodes the images that a cluster's other nodes have. The caller must close it.
type Source struct {
	Images []string
	// Listed are those of them that are on the list.
	Listed []string
	// Via is asked for them first, and then the Holders, which are the cluster's nodes.
	Via          state.Container
	Holders      []state.Container
	Architecture string
	Events       event.Sink

	warning sync.Once
	mu      sync.Mutex
	// filled are the new nodes that have got the images, each as the first on its engine of a spread cluster.
	filled   []state.Container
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
	return Add(ctx, to, s.Listed)
}

func (s *Source) copyTo(ctx context.Context, to state.Container) error {
	if to.EngineName == "" {
		return s.copyFromAny(ctx, to, s.Images)
	}
	// The other new nodes wait, so that the images cross to each engine once, and are exported there once.
	s.mu.Lock()
	holders := slices.Concat(s.Holders, s.filled)
	at := slices.IndexFunc(holders, func(n state.Container) bool { return n.Running() && n.EngineName == to.EngineName })
	if at < 0 {
		defer s.mu.Unlock()
		to.State = "running"
		s.filled = append(s.filled, to)
		return s.copyFromAny(ctx, to, s.Images)
	}
	archive, exported := s.archives[to.EngineName]
	if !exported {
		archive.SharedArchive, archive.err = imageload.Export(ctx, holders[at], s.Images, nodefs.Relay)
		if s.archives == nil {
			s.archives = map[string]export{}
		}
		s.archives[to.EngineName] = archive
	}
	s.mu.Unlock()
	if archive.err != nil {
		return archive.err
	}
	if err := archive.Import(ctx, to); err != nil {
		return err
	}
	return s.copyFromAny(ctx, to, without(s.Images, archive.Names))
}

// copyFromAny takes each image from the first node that has it, since a prune or the kubelet may have removed it.
func (s *Source) copyFromAny(ctx context.Context, to state.Container, missing []string) error {
	options := imageload.Options{Architecture: s.Architecture}
	copied, err := imageload.Copy(ctx, s.Via, missing, []imageload.Node{to}, options)
	if err != nil {
		return err
	}
	missing = without(missing, copied)
	var unasked []string
	for _, holder := range s.Holders {
		if holder.ID == s.Via.ID {
			continue
		}
		if !holder.Running() {
			unasked = append(unasked, holder.Name())
			continue
		}
		copied, err := imageload.Copy(ctx, holder, missing, []imageload.Node{to}, options)
		if err != nil {
			// A broken node is often the reason for adding another.
			s.Events.Debugf("no images from %s: %v", holder.Name(), err)
			unasked = append(unasked, holder.Name())
			continue
		}
		missing = without(missing, copied)
	}
	if len(missing) > 0 && ctx.Err() == nil {
		s.warning.Do(func() { s.warn(missing, unasked) })
	}
	return ctx.Err()
}

func (s *Source) warn(missing, unasked []string) {
	why := "which no node has any more"
	if len(unasked) > 0 {
		why = "which only nodes that do not answer may still have (" + strings.Join(unasked, ", ") + ")"
	}
	s.Events.Warnf("new nodes do not get the loaded %s, %s; load again what pods need", strings.Join(missing, ", "), why)
}

func without(names, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(unwanted, name) })
}

// Close removes what CopyTo has left on the engines.
func (s *Source) Close(ctx context.Context) {
	for _, archive := range s.archives {
		archive.Remove(ctx)
	}
}
