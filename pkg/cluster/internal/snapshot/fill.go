package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// Target is the containers that get a snapshot's data. They have never run.
type Target struct {
	Cluster    state.Identity
	Containers []state.Container
	// Bases has the image for each of the Manifest's.
	Bases  []state.Image
	Events event.Sink
}

// Fill gives each container the data of the saved one that had its role and its slot.
func (s *Source) Fill(ctx context.Context, to Target) (err error) {
	if s.file != nil {
		if s.file, err = s.file.rewound(); err != nil {
			return s.named(err)
		}
		// As the cluster's, the volume goes with it even if this command is killed.
		s.data = engine.Mount{Volume: randomName("kjoin-" + to.Cluster.Name + "-import"), Labels: to.Cluster.Labels()}
		defer func() { err = errors.Join(err, s.engine.RemoveVolume(context.WithoutCancel(ctx), s.data.Volume)) }()
	}
	// A node gets containerd's seed from its base's store, so each base has a workspace of its own.
	for base, image := range to.Bases {
		if err := s.fillFrom(ctx, image, s.onBase(to.Containers, base), base == 0, to.Events); err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) fillFrom(ctx context.Context, base state.Image, containers []state.Container, first bool, events event.Sink) (err error) {
	mounts, err := s.volumesOf(ctx, containers)
	if err != nil {
		return err
	}
	w, err := openWorkspace(ctx, s.engine, base.ID, s.data, append(mounts, nodeimage.StoreMount(base))...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close(ctx)) }()
	if s.file != nil && first {
		if err := s.importFile(ctx, w, events); err != nil {
			return err
		}
	}
	nodes := state.WithRole(containers, state.ControlPlane, state.Worker)
	// files has what each goroutine makes for the nodes' volumes.
	files := make([][]node.File, 1+len(nodes))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(1 + parallelNodes)
	if !s.OnlyLayers {
		group.Go(func() (err error) {
			files[0], err = s.fillVolumes(groupCtx, w, nodes)
			return err
		})
	}
	for i, n := range nodes {
		group.Go(func() (err error) {
			files[1+i], err = s.placeSettings(groupCtx, w, n)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := w.WriteFiles(ctx, slices.Concat(files...)...); err != nil || !s.OnlyLayers {
		return err
	}
	return w.script(ctx, nil, nil, "stage")
}

func (s *Source) importFile(ctx context.Context, w workspace, events event.Sink) error {
	const step = "read the file"
	progress := func(current, total int64) {
		events.Send(event.Event{Type: event.Progress, Step: step, Current: current, Total: total})
	}
	return events.Step(step, "", func() error {
		room, err := w.number(ctx, "room")
		if err != nil {
			return err
		}
		return plan.Pipe(
			func(to io.Writer) error {
				if err := s.file.copyTo(to, s.Manifest, room, progress); err != nil {
					return s.named(err)
				}
				return nil
			},
			func(archive io.Reader) error { return w.script(ctx, archive, nil, "import") })
	})
}

// fillVolumes fills the volumes that a workspace has mounted. It returns the metadata that gives each node's containerd its images.
func (s *Source) fillVolumes(ctx context.Context, w workspace, nodes []state.Container) ([]node.File, error) {
	const seedPath, metadata = "/tmp/seed", "io.containerd.metadata.v1.bolt/meta.db"
	if err := w.Run(ctx, node.Command{Args: nodefs.Program("store", "seed", seedPath)}); err != nil {
		return nil, err
	}
	var seed bytes.Buffer
	if err := w.script(ctx, nil, &seed, "restore", seedPath); err != nil {
		return nil, err
	}
	var files []node.File
	for _, n := range nodes {
		name := nodeFolder(n.Slot) + "/" + imagesName
		data, err := w.read(ctx, name)
		if err != nil {
			return nil, err
		}
		saved, err := readMetadata(name, data)
		if err != nil {
			return nil, s.named(err)
		}
		merged, err := withImages(seed.Bytes(), saved)
		if err != nil {
			return nil, fmt.Errorf("the images of %s: %w", n.Name(), err)
		}
		files = append(files, node.File{Path: mountsPath + "/" + nodeFolder(n.Slot) + "/lib/containerd/" + metadata, Mode: 0o644, Data: merged})
	}
	return files, nil
}
