package harness

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// The names that a companion's image has when it is made from packages, and when it is the official one.
var (
	registryNames = []string{"kjoin.invalid/registry", "registry:3"}
	haproxyNames  = []string{"kjoin.invalid/haproxy", "haproxy:3.0-alpine"}
)

// RegistryImages returns the images that --registry may run.
func (c CLI) RegistryImages(t testing.TB) []string {
	t.Helper()
	return c.companionImages(t, registryNames)
}

// companionImages returns the engine's images with one of some names. There is at least one.
func (c CLI) companionImages(t testing.TB, names []string) []string {
	t.Helper()
	list := []string{"image", "ls", "--format", "{{.Repository}}:{{.Tag}}"}
	for _, name := range names {
		list = append(list, "--filter", "reference="+name)
	}
	if Docker(t, list...) == "" {
		// Only a create makes these images.
		name := Name("companions")
		defer c.Run(t, "delete", "cluster", "--name", name)
		c.Run(t, "create", "cluster", "--name", name, "--registry", "--control-planes", "2", "--wait", "0")
	}
	return strings.Fields(Docker(t, list...))
}

// SavedImages is an archive with all that a cluster needs on an engine with no uplink.
type SavedImages struct {
	// Archive is its path, and Base the name of the default base in it.
	Archive, Base string
}

var saved struct {
	sync.Mutex
	images SavedImages
}

// SaveImages saves the default base and the companions' images from the main engine, once for all tests.
func SaveImages(t testing.TB) SavedImages {
	t.Helper()
	saved.Lock()
	defer saved.Unlock()
	if saved.images.Archive != "" {
		return saved.images
	}
	cli, archive := NewCLI(t), filepath.Join(scratch, "images.tar")
	base := strings.TrimSpace(cli.Run(t, "build", "node-image").Stdout)
	companions := slices.Concat(cli.RegistryImages(t), cli.companionImages(t, haproxyNames))
	Docker(t, append([]string{"save", "--output", archive, base}, companions...)...)
	saved.images = SavedImages{Archive: archive, Base: base}
	return saved.images
}
