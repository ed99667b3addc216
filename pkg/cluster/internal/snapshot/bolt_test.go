package snapshot

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
)

// metadata returns a meta.db with some images, whose values grow past a page.
func metadata(t testing.TB, images int) []byte {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	file := filepath.Join(t.TempDir(), "meta.db")
	db, err := bbolt.Open(file, 0o600, &bbolt.Options{NoSync: true, NoGrowSync: true, PageSize: 4096})
	must(err)
	must(db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucket([]byte(metadataRoot))
		must(err)
		for _, name := range []string{"k8s.io", "images"} {
			bucket, err = bucket.CreateBucket([]byte(name))
			must(err)
		}
		for i := range images {
			image, err := bucket.CreateBucket(fmt.Appendf(nil, "image%03d", i))
			must(err)
			must(image.Put([]byte("target"), []byte(strings.Repeat("x", 40*i))))
		}
		return nil
	}))
	must(db.Close())
	data, err := os.ReadFile(file)
	must(err)
	return data
}

func TestSavedImagesReplaceTheSeeds(t *testing.T) {
	for _, count := range []int{0, 1, 300} {
		saved, err := readMetadata("saved", metadata(t, count))
		if err != nil {
			t.Fatal(err)
		}
		data, err := withImages(metadata(t, 5), saved)
		if err != nil {
			t.Fatal(err)
		}
		merged, err := readMetadata("merged", data)
		if err != nil {
			t.Fatal(err)
		}
		images := merged.entries[0].entries[0].entries
		if len(images) != count {
			t.Errorf("%d of %d images are there", len(images), count)
		}
		for i, image := range images {
			if string(image.key) != fmt.Sprintf("image%03d", i) || len(image.entries[0].value) != 40*i {
				t.Errorf("the image %d is %s, with %d bytes", i, image.key, len(image.entries[0].value))
			}
		}
	}
}

func TestAPageThatLeadsToItselfIsRefused(t *testing.T) {
	data, branches := metadata(t, 300), 0
	for page := range slices.Chunk(data, 4096) {
		if binary.LittleEndian.Uint16(page[8:]) == branchPage {
			copy(page[pageHeader+8:], page[:8])
			branches++
		}
	}
	if _, err := readBolt(data); err == nil {
		t.Errorf("%d pages lead to themselves, and there is no error", branches)
	}
}

func FuzzMetadata(f *testing.F) {
	seed := metadata(f, 1)
	f.Add(seed)
	f.Add(metadata(f, 20))
	f.Fuzz(func(t *testing.T, data []byte) {
		saved, err := readMetadata("saved", data)
		if err != nil {
			return
		}
		// bbolt may refuse a key, but what it accepts must be read again.
		if merged, err := withImages(seed, saved); err == nil {
			if _, err := readMetadata("merged", merged); err != nil {
				t.Error(err)
			}
		}
	})
}
