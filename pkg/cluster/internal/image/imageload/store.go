package imageload

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
)

// surveyScript prints one word a line: the snapshotter, "--local" if ctr has that
// flag (1.6 does not), and the digests in the store. It asks containerd for them
// because a file in the store's folder may be on its way to the garbage collector.
const surveyScript = `set -e
echo "$(< /etc/kjoin/snapshotter)"
if [[ $(ctr images import --help) == *--local* ]]; then echo --local; fi
ctr --namespace=k8s.io content list --quiet`

// localFlag makes ctr 2 do the work itself, as ctr 1 does. Its default, the
// transfer service, knows only some snapshotters and prints progress into an export.
const localFlag = "--local"

// store is one node's containerd.
type store struct {
	node        Node
	snapshotter string
	// words is the set of lines that surveyScript printed.
	words map[string]bool
}

func survey(ctx context.Context, node Node) (*store, error) {
	var out strings.Builder
	if err := node.Run(ctx, nil, &out, "bash", "-c", surveyScript); err != nil {
		return nil, fmt.Errorf("list the content store: %w", err)
	}
	snapshotter, rest, _ := strings.Cut(out.String(), "\n")
	s := &store{node: node, snapshotter: strings.TrimSpace(snapshotter), words: map[string]bool{}}
	for word := range strings.FieldsSeq(rest) {
		s.words[word] = true
	}
	return s, nil
}

func (s *store) has(b *blob) bool { return s.words[b.digest.String()] }

func (s *store) load(ctx context.Context, images []image, events event.Sink) error {
	all := blobsOf(images)
	lacking := slices.DeleteFunc(slices.Clone(all), s.has)
	events.Debugf("%s lacks %d of %d blobs", s.node.Name(), len(lacking), len(all))
	ahead, rest, err := newDeposit(lacking)
	if err != nil {
		return err
	}
	err = s.send(ctx, images, ahead, rest, events)
	if err == nil || ctx.Err() != nil || len(rest) == len(all) || !strings.Contains(err.Error(), "not found") {
		return err
	}
	// The garbage collector took a blob before the import could claim it.
	events.Debugf("sending %s every blob after: %v", s.node.Name(), err)
	if err := verify(ctx, all); err != nil {
		return err
	}
	return s.send(ctx, images, deposit{}, all, events)
}

func (s *store) send(ctx context.Context, images []image, ahead deposit, blobs []*blob, events event.Sink) error {
	l, err := newLayout(images, blobs)
	if err != nil {
		return err
	}
	progress := event.Event{Step: stepLoad, Node: s.node.Name(), Total: ahead.size + l.size}
	if ahead.size > 0 {
		if err := ahead.send(ctx, s.node, newMeter(ctx, io.MultiReader(ahead.parts...), events, progress)); err != nil {
			return err
		}
		progress.Current = ahead.size
	}
	stream := newMeter(ctx, io.MultiReader(l.parts...), events, progress)
	// The platform is chosen already, and ctr's own filter is stricter about variants.
	return s.node.Run(ctx, stream, io.Discard, s.transfer("import", "--all-platforms", "--snapshotter="+s.snapshotter, "-")...)
}

// completeImages returns those of the names that the node has every blob of.
func (s *store) completeImages(ctx context.Context, names []string) ([]string, error) {
	command := ctrImages("check", "--quiet", "--snapshotter="+s.snapshotter)
	for _, name := range names {
		command = append(command, fmt.Sprintf("name==%q", name))
	}
	var out strings.Builder
	if err := s.node.Run(ctx, nil, &out, command...); err != nil {
		return nil, err
	}
	listed := strings.Fields(out.String())
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(listed, name) }), nil
}

func (s *store) export(ctx context.Context, names []string, archive io.Writer) error {
	return s.node.Run(ctx, nil, archive, append(s.transfer("export", "--skip-manifest-json", "-"), names...)...)
}

// transfer builds an import or export command.
func (s *store) transfer(verb string, args ...string) []string {
	if s.words[localFlag] {
		args = append([]string{localFlag}, args...)
	}
	return ctrImages(verb, args...)
}

func ctrImages(verb string, args ...string) []string {
	return append([]string{"ctr", "--namespace=k8s.io", "images", verb}, args...)
}
