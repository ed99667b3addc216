package imageload

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// localFlag makes ctr 2 import and export in its own process, as ctr 1 does. Its default,
// the transfer service, supports only some snapshotters and prints progress into an export.
const localFlag = "--local"

// contentStore is the content store of one node's containerd.
type contentStore struct {
	node         Node
	snapshotter  string
	hasLocalFlag bool
	// digests is the set of blobs that the store held when it was inspected.
	digests map[string]bool
	// names has the digest that each image's name had then.
	names map[string]string
}

func inspectStore(ctx context.Context, n Node) (*contentStore, error) {
	out, err := node.Output(ctx, n, nodefs.Script("list-content")...)
	if err != nil {
		return nil, fmt.Errorf("list the content store: %w", err)
	}
	snapshotter, rest, _ := strings.Cut(string(out), "\n")
	s := &contentStore{node: n, snapshotter: strings.TrimSpace(snapshotter), digests: map[string]bool{}}
	rest, listing, _ := strings.Cut(rest, "\nREF ")
	s.names = parseNames(listing)
	for item := range strings.FieldsSeq(rest) {
		if item == localFlag {
			s.hasLocalFlag = true
		} else {
			s.digests[item] = true
		}
	}
	return s, nil
}

func (s *contentStore) has(b *blob) bool { return s.digests[b.digest.String()] }

// load imports the images, and sends only the blobs that the store lacks.
func (s *contentStore) load(ctx context.Context, images []image, events event.Sink) error {
	for _, batch := range batches(images) {
		if err := s.loadBatch(ctx, batch, events); err != nil {
			return err
		}
		for _, b := range blobsOf(batch) {
			s.digests[b.digest.String()] = true
		}
	}
	return nil
}

func (s *contentStore) loadBatch(ctx context.Context, images []image, events event.Sink) error {
	all := blobsOf(images)
	missing := slices.DeleteFunc(slices.Clone(all), s.has)
	events.Debugf("%s lacks %d of %d blobs", s.node.Name(), len(missing), len(all))
	large, rest, err := newUpload(missing)
	if err != nil {
		return err
	}
	err = s.send(ctx, images, large, rest, events)
	if err == nil || ctx.Err() != nil || len(rest) == len(all) || !strings.Contains(err.Error(), "not found") {
		return err
	}
	// containerd's garbage collector deleted a blob before the import referenced it.
	events.Debugf("sending %s every blob after: %v", s.node.Name(), err)
	if err := verify(ctx, all); err != nil {
		return err
	}
	return s.send(ctx, images, upload{}, all, events)
}

// send uploads the large blobs, and then imports an archive that holds the other blobs.
func (s *contentStore) send(ctx context.Context, images []image, large upload, blobs []*blob, events event.Sink) error {
	archive, err := newOCIArchive(images, blobs)
	if err != nil {
		return err
	}
	progress := event.Event{Step: stepLoad, Node: s.node.Name(), Total: large.size + archive.size}
	if large.size > 0 {
		if err := large.send(ctx, s.node, newProgressReader(ctx, io.MultiReader(large.parts...), events, progress)); err != nil {
			return err
		}
		progress.Current = large.size
	}
	stream := newProgressReader(ctx, io.MultiReader(archive.parts...), events, progress)
	return s.node.Run(ctx, node.Command{Args: s.importCommand("-"), Stdin: stream})
}

func (s *contentStore) importCommand(file string) []string {
	// The platform is chosen already, and ctr's own filter is stricter about variants.
	return s.transferCommand("import", "--all-platforms", "--snapshotter="+s.snapshotter, file)
}

// completeImages returns a node's store, and the names of those images whose blobs are all in it.
func completeImages(ctx context.Context, n Node, names []string) (*contentStore, []string, error) {
	s, err := inspectStore(ctx, n)
	if err != nil {
		return nil, nil, err
	}
	// With --quiet, ctr lists only what is unpacked, which an image with no layer never is.
	command := ctrImages("check", "--snapshotter="+s.snapshotter)
	for _, name := range names {
		command = append(command, fmt.Sprintf("name==%q", name))
	}
	out, err := node.Output(ctx, s.node, command...)
	if err != nil {
		return nil, nil, err
	}
	var listed []string
	for line := range strings.Lines(string(out)) {
		// The columns are the name, the type, the digest and the status.
		if fields := strings.Fields(line); len(fields) > 3 && fields[3] == "complete" {
			listed = append(listed, fields[0])
		}
	}
	return s, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(listed, name) }), nil
}

func (s *contentStore) exportCommand(names []string, file string) []string {
	return append(s.transferCommand("export", "--skip-manifest-json", file), names...)
}

// transferCommand builds an import or export command.
func (s *contentStore) transferCommand(verb string, args ...string) []string {
	if s.hasLocalFlag {
		args = append([]string{localFlag}, args...)
	}
	return ctrImages(verb, args...)
}

func ctrImages(verb string, args ...string) []string {
	return append([]string{"ctr", "--namespace=k8s.io", "images", verb}, args...)
}
