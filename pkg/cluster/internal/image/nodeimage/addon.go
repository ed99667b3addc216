package nodeimage

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/kjoin/kjoin/pkg/internal/addon"
	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// addonProgram returns an add-on's image as a Companion, which is found in the same way.
func addonProgram(a addon.Addon) Companion {
	if a.Conda == "" {
		return fromModule(a.Program, a.Image, a.Module())
	}
	name, recipe := path.Base(a.Program), []string{a.Program, a.Conda, embeddedHash("packages/pods.txt")}
	build := func(ctx context.Context, w *imageBuild) (system string, _ []entry, err error) {
		if err := w.needTools("mmdebstrap", condaClient()); err != nil {
			return "", nil, err
		}
		folder, err := w.conda(ctx, name, a.Conda)
		if err != nil {
			return "", nil, err
		}
		// conda-forge's programs are linked dynamically.
		system, err = w.debian(ctx, "pods")
		return system, []entry{{path: a.Program, source: filepath.Join(folder, name)}}, err
	}
	return Companion{name: name, official: a.Image, recipe: hash(recipe...), build: build}
}

// Addon pulls or builds an add-on's image. It returns its name, and the manifests that the add-on takes from upstream.
func (b Builder) Addon(ctx context.Context, a addon.Addon) (image string, manifests [][]byte, err error) {
	program := addonProgram(a)
	if err := b.PullOfficial(ctx, program); err != nil {
		return "", nil, err
	}
	if image, err = b.Companion(ctx, program); err != nil || a.Upstream == nil {
		return image, nil, err
	}
	names := slices.Sorted(maps.Keys(a.Upstream.Files))
	cached := "manifests-" + a.Name + "-" + hash(slices.Sorted(maps.Values(a.Upstream.Files))...)
	if _, err := os.Stat(filepath.Join(CacheFolder(), cached)); errors.Is(err, fs.ErrNotExist) {
		err = b.exclusively(ctx, func(w *imageBuild) error {
			_, err := w.cached(cached, "download the manifests of "+a.Name+firstTimeOnly, func(dir string) error {
				return w.download(ctx, *a.Upstream, image != a.Image, dir)
			})
			return err
		})
		if err != nil {
			return "", nil, err
		}
	}
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(CacheFolder(), cached, name))
		if err != nil {
			return "", nil, err
		}
		manifests = append(manifests, data)
	}
	return image, manifests, nil
}

// download puts upstream's files in a folder. Where an image comes from packages, they come from their Go module.
func (w *imageBuild) download(ctx context.Context, upstream addon.Upstream, fromPackages bool, dir string) error {
	get := func(name string) ([]byte, error) { return manifest.Download(ctx, upstream.URL+"/"+name) }
	if fromPackages {
		if err := w.needTools("go"); err != nil {
			return err
		}
		described, err := output(ctx, w.goCommand(ctx, dir, "mod", "download", "-json", upstream.Module))
		if err != nil {
			return err
		}
		var module struct{ Dir string }
		if err := json.Unmarshal([]byte(described), &module); err != nil {
			return err
		}
		get = func(name string) ([]byte, error) {
			return os.ReadFile(filepath.Join(module.Dir, upstream.Folder, name))
		}
	}
	for name, want := range upstream.Files {
		data, err := get(name)
		if err != nil {
			return err
		}
		if got := fmt.Sprintf("%x", sha256.Sum256(data)); got != want {
			return fmt.Errorf("%s has the SHA-256 %s, not %s", name, got, want)
		}
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o644); err != nil {
			return err
		}
	}
	return nil
}
