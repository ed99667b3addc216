package nodeimage

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"strings"

	"github.com/kjoin/kjoin/images/node"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
)

// hash returns a short name for a list of values.
func hash(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(sum.Sum(nil))[:12]
}

// embedded returns the embedded files at or under root, with paths relative to it.
func embedded(root string) []engine.File {
	var files []engine.File
	err := fs.WalkDir(node.Files, root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := node.Files.ReadFile(path)
		file := engine.File{Path: strings.TrimPrefix(path, root), Mode: 0o644, Data: data}
		// go:embed keeps no modes.
		if strings.HasPrefix(string(data), "#!") {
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

func embeddedHash(roots ...string) string {
	var parts []string
	for _, root := range roots {
		for _, file := range embedded(root) {
			parts = append(parts, file.Path, string(file.Data))
		}
	}
	return hash(parts...)
}

// recipeRevision must change when the code that assembles a base changes its result.
const recipeRevision = "2"

func recipeHash() string {
	return hash(recipeRevision, debianSuite, runcPackage, embeddedHash("packages", "programs"))
}
