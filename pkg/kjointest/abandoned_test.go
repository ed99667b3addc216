package kjointest

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestOnlyAbandonedClustersAreDeleted(t *testing.T) {
	folder, temp := t.TempDir(), filepath.Join(t.TempDir(), tempPrefix+"1")
	if err := os.Mkdir(temp, 0o700); err != nil {
		t.Fatal(err)
	}
	live := newMark(folder, "live", "")
	defer live.remove()
	newMark(folder, "closed", "").remove()
	for _, name := range []string{"abandoned", "elsewhere"} {
		// The end of a process releases its lock.
		if err := newMark(folder, name, temp).lock.Close(); err != nil {
			t.Fatal(err)
		}
	}
	for _, want := range [][]string{{"abandoned", "elsewhere"}, {"elsewhere"}} {
		var got []string
		err := deleteAbandoned(folder, func(name string) (bool, error) {
			got = append(got, name)
			return name != "elsewhere", nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("deleted %q (%v), want %q", got, err, want)
		}
	}
	if _, err := os.Stat(temp); err == nil {
		t.Error("the abandoned kubeconfig's folder is left")
	}
}
