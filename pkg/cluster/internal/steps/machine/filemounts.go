package machine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
)

// bindFilesByFolder is for an engine on which a copy call turns a bind of a file into a folder. The engine
// binds the file's folder aside instead, and files/user-mounts moves the file into place and drops the folder.
//
// Variables tell the node which files, because a snapshot carries the node's own files to other engines.
func bindFilesByFolder(spec *engine.Spec) {
	count := 0
	for i, bind := range spec.Binds {
		source := followLinks(bind.Source)
		if info, err := os.Stat(source); err != nil || info.IsDir() {
			continue
		}
		spec.Binds[i] = engine.Bind{Source: filepath.Dir(source), Target: fmt.Sprintf("/run/kjoin/folders/%d", count)}
		if slices.Contains(bind.Options, "ro") {
			spec.Binds[i].Options = []string{"ro"}
		}
		// A name has no slash, and the target starts with one.
		spec.Env = append(spec.Env, fmt.Sprintf("KJOIN_FILE_%d=%s%s", count, filepath.Base(source), bind.Target))
		count++
	}
}
