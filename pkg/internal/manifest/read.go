package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/internal/location"
)

// maxBytes is the size of the largest file. The largest operators' bundles have about a fifth of it.
const maxBytes = 64 << 20

// Reader reads manifests as kubectl does.
type Reader struct {
	// SkipKustomize reads the other files of a folder that has a kustomization.
	SkipKustomize bool
}

// Read returns the objects of some files, folders, kustomizations or URLs. Each must have one.
func (r Reader) Read(ctx context.Context, paths ...string) (all []Object, _ error) {
	if len(paths) == 0 {
		return nil, errors.New("no file or folder of manifests is named")
	}
	for _, path := range paths {
		objects, err := r.read(ctx, path)
		if err != nil {
			return nil, err
		}
		if len(objects) == 0 {
			return nil, fmt.Errorf("there is no object in %s", location.Shown(path))
		}
		all = append(all, objects...)
	}
	return all, nil
}

func (r Reader) read(ctx context.Context, path string) (all []Object, _ error) {
	if location.IsURL(path) {
		data, err := Download(ctx, path)
		if err != nil {
			return nil, err
		}
		return Parse(location.Shown(path), data)
	}
	files, err := filesAt(path)
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(files, isKustomization); at >= 0 && !r.SkipKustomize {
		return kustomize(filepath.Dir(files[at]))
	}
	for _, file := range files {
		if r.SkipKustomize && strings.HasPrefix(filepath.Base(file), "kustomiz") {
			continue
		}
		data, err := ReadFile(file)
		if err != nil {
			return nil, err
		}
		objects, err := Parse(file, data)
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}

func isManifestFile(file string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(file)))
}

func isKustomization(file string) bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, filepath.Base(file))
}

// filesAt returns a file, or a folder's files and those of its subfolders. A kustomization decides for its own folder.
func filesAt(path string) (files []string, _ error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil //nolint:nilerr // reading it gives the error
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var folders []string
	for _, entry := range entries {
		switch file := filepath.Join(path, entry.Name()); {
		// Editors and macOS leave hidden files beside the real ones.
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			folders = append(folders, file)
		case isKustomization(file), isManifestFile(file):
			files = append(files, file)
		}
	}
	if slices.Contains(files, filepath.Join(path, "Chart.yaml")) {
		return nil, fmt.Errorf("%s is a Helm chart, not a folder of manifests", path)
	}
	if slices.ContainsFunc(files, isKustomization) {
		return files, nil
	}
	for _, folder := range folders {
		below, err := filesAt(folder)
		if err != nil {
			return nil, err
		}
		// A base and its overlays are alternatives.
		if slices.ContainsFunc(below, isKustomization) {
			return nil, fmt.Errorf("%s has the kustomization %s below it; name that folder, or the files, instead", path, folder)
		}
		files = append(files, below...)
	}
	return files, nil
}

// ReadFile reads a regular file of a limited size.
func ReadFile(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("there is no file or folder %s", path)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxBytes:
		return nil, errTooLarge(path)
	}
	return os.ReadFile(path)
}

func errTooLarge(name string) error {
	return fmt.Errorf("%s is larger than %d MiB", name, maxBytes>>20)
}

// downloadLimit is how long one download may take.
const downloadLimit = 2 * time.Minute

// Download returns the file at an https URL.
func Download(ctx context.Context, address string) ([]byte, error) {
	data, err := download(ctx, address)
	// That error quotes the URL with its query.
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return nil, fmt.Errorf("download %s: %w", location.Shown(address), err)
	}
	return data, nil
}

func download(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: downloadLimit}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch {
	case response.Request.URL.Scheme != "https":
		return nil, errors.New("it leads to a URL without https")
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("the server answers %s", response.Status)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxBytes+1))
	switch {
	case len(data) > maxBytes:
		return nil, errTooLarge("it")
	case strings.HasPrefix(http.DetectContentType(data), "text/html"):
		return nil, errors.New("it is a web page; name the raw file")
	}
	return data, err
}
