package imageload

import (
	"errors"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
)

var large = strings.Repeat("x", minUploadSize)

func TestLargeBlobIsUploadedBeforeTheImport(t *testing.T) {
	node, events := newNode("a"), new(recorder)
	_, err := Load(t.Context(), strings.NewReader(ociArchive(app, large, top)), []Node{node}, events.options())
	must(t, err)
	equal(t, []string{top}, node.received[2:])
	equal(t, true, node.layers(app)[0] == large)
	equal(t, 0, len(node.files))

	progress := events.of(event.Progress, node.name)
	for i, report := range progress[1:] {
		equal(t, true, report.Total == progress[0].Total && report.Current >= progress[i].Current)
	}
	equal(t, progress[0].Total, progress[len(progress)-1].Current)
}

func TestGarbageCollectedUploadIsSentAgain(t *testing.T) {
	node := newNode("a")
	node.before = func(string) error {
		delete(node.blobs, digestOf(large))
		return nil
	}
	load(t, ociArchive(app, large), node)
	equal(t, true, node.layers(app)[0] == large)
}

func TestFailedUploadLeavesNoFileAndNoTag(t *testing.T) {
	node := newNode("a")
	node.before = func(string) error { return errors.New("no space left on device") }
	_, err := Load(t.Context(), strings.NewReader(ociArchive(app, large)), []Node{node}, amd64)
	equal(t, "load images a: no space left on device", err.Error())
	equal(t, 0, len(node.files)+len(node.tags)+len(node.blobs))
}
