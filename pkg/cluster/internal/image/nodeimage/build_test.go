package nodeimage

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestCacheKeepsOnlyWholeFolders(t *testing.T) {
	w, fills := &imageBuild{cache: t.TempDir()}, 0
	for _, failure := range []error{errors.New("interrupted"), nil, nil} {
		dir, err := w.cached("part", "make it", func(dir string) error {
			fills++
			return errors.Join(os.WriteFile(filepath.Join(dir, "file"), nil, 0o644), failure)
		})
		if _, missing := os.Stat(filepath.Join(dir, "file")); !errors.Is(err, failure) || (missing == nil) != (failure == nil) {
			t.Errorf("after %v: got %v, and for its file %v", failure, err, missing)
		}
	}
	if fills != 2 {
		t.Errorf("it was filled %d times, want 2", fills)
	}
}
