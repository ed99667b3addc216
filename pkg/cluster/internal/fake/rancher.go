package fake

import (
	"fmt"
	"os"
)

// On Rancher Desktop in WSL, a proxy makes each bind's source only for a start, as a file or as a folder.
// A copy call finds none, so the engine makes a folder. A start then fails if the source is a file.

func (w *World) checkBinds(c *container) error {
	if !w.Backend.Host.IsRancherOnWSL() || !c.copied {
		return nil
	}
	for _, bind := range c.spec.Binds {
		if info, err := os.Stat(bind.Source); err == nil && !info.IsDir() {
			return fmt.Errorf("could not create volume mount file for %s: is a directory", bind.Source)
		}
	}
	return nil
}
