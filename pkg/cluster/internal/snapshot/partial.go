package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/process"
)

// partialFile is an export that is being written, under a hidden name beside its
// own. A note in the user's cache lets a later command remove it if this one is killed.
type partialFile struct {
	*os.File
	note string
}

// partialNote is the content of such a note.
type partialNote struct {
	Path   string
	Writer process.ID
}

const notePrefix = "export"

func createPartial(path string) (partialFile, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return partialFile{}, err
	}
	name := randomName(notePrefix)
	file := partialFile{note: filepath.Join(nodeimage.CacheFolder(), name)}
	path = filepath.Join(filepath.Dir(path), ".kjoin-"+name)
	// An export works without a cache folder too.
	if note, err := json.Marshal(partialNote{path, process.Self()}); err == nil && os.MkdirAll(nodeimage.CacheFolder(), 0o755) == nil {
		_ = os.WriteFile(file.note, note, 0o600)
	}
	file.File, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		_ = os.Remove(file.note)
		// The hidden name would mean nothing to the user.
		return file, failed.Err
	}
	return file, err
}

func (f partialFile) remove() {
	_ = f.Close()
	_ = os.Remove(f.Name())
	_ = os.Remove(f.note)
}

// abandonedFiles returns the partial files of this user's exports that were killed.
func abandonedFiles() (files []Leftover) {
	cache := nodeimage.CacheFolder()
	notes, _ := fs.Glob(os.DirFS(cache), notePrefix+"-*")
	for _, name := range notes {
		var note partialNote
		data, err := os.ReadFile(filepath.Join(cache, name))
		if err != nil || json.Unmarshal(data, &note) != nil || !note.Writer.Ended() || filepath.Base(note.Path) != ".kjoin-"+name {
			continue
		}
		file := Leftover{Name: note.Path, Remove: func(context.Context) error {
			if err := os.Remove(note.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return os.RemoveAll(filepath.Join(cache, name))
		}}
		if info, err := os.Stat(note.Path); err == nil {
			file.Size = info.Size()
		}
		files = append(files, file)
	}
	return files
}
