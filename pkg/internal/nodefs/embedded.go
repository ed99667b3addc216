package nodefs

import (
	"bytes"
	"io/fs"
	"strings"

	embedded "github.com/kjoin/kjoin/images/node"
	"github.com/kjoin/kjoin/pkg/node"
)

// Embedded returns the files of images/node at or under root, with paths relative to root.
func Embedded(root string) []node.File { return FilesIn(embedded.Files, root) }

// FilesIn is Embedded for other files that are in the binary.
func FilesIn(folder fs.FS, root string) []node.File {
	var files []node.File
	err := fs.WalkDir(folder, root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(folder, path)
		file := node.File{Path: strings.TrimPrefix(path, root), Mode: 0o644, Data: data}
		// go:embed keeps no modes.
		if bytes.HasPrefix(data, []byte("#!")) {
			file.Mode = 0o755
		}
		files = append(files, file)
		return err
	})
	if err != nil {
		panic(err) // root is a constant, and the files are in the binary
	}
	return files
}

// Programs returns the files that kjoin installs in each node.
func Programs() []node.File {
	files := Embedded("files")
	for i := range files {
		files[i].Path = programs + files[i].Path
	}
	return files
}

// Script returns the command line that runs one of images/node/scripts. The line
// holds the script itself, so it works on a node that any release has made.
func Script(name string, args ...string) []string {
	return command("scripts/", name, args)
}

// PerlScript is Script for one in Perl.
func PerlScript(name string, args ...string) []string {
	return append([]string{"perl", "-e", string(Embedded("scripts/" + name)[0].Data), "--"}, args...)
}

// Program is Script for one of images/node/files, in a container that may lack that file.
func Program(name string, args ...string) []string { return command("files/", name, args) }

func command(folder, name string, args []string) []string {
	return append([]string{"bash", "-c", string(Embedded(folder + name)[0].Data), name}, args...)
}
