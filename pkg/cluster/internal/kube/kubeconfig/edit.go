package kubeconfig

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

const (
	fixAccess = "check the path, its permissions and the free space, or choose another file"
	fixSyntax = "repair the file or move it away, or choose another"
)

// withFileFix adds advice that ends in choosing another file.
func withFileFix(err error, fix string) error {
	return failure.WithRemedy(err, fix, failure.Remedy{Action: failure.ChooseKubeconfig})
}

// edit applies change to one file under its lock, and saves the file if its content differs.
func edit(ctx context.Context, path string, change func(*document)) (err error) {
	defer func() { err = explain(path, err) }()
	target, err := resolve(path)
	if err != nil {
		return err
	}
	// kubectl rewrites in place, so even reading needs the lock. Failing to get
	// it matters only if there is something to save: KUBECONFIG may list files
	// in read-only folders.
	unlock, lockErr := lock(ctx, path, target)
	if lockErr == nil {
		defer unlock()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	d, err := load(target)
	if err != nil {
		return err
	}
	before := d.json()
	if change(d); bytes.Equal(before, d.json()) {
		return nil
	}
	data, err := d.encode()
	if err := cmp.Or(err, lockErr); err != nil {
		return err
	}
	return replace(target, data)
}

// createOrEdit is edit for a file whose folder may not exist yet.
func createOrEdit(ctx context.Context, path string, change func(*document)) error {
	target, err := resolve(path)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(target), newFolderMode)
	}
	if err != nil {
		return explain(path, err)
	}
	return edit(ctx, path, change)
}

// checkFile reports whether createOrEdit could parse and write the file. It saves nothing.
func checkFile(path string) (err error) {
	defer func() { err = explain(path, err) }()
	target, err := resolve(path)
	if err != nil {
		return err
	}
	folder := filepath.Dir(target)
	if missing(folder) {
		for missing(folder) && folder != filepath.Dir(folder) {
			folder = filepath.Dir(folder)
		}
		return checkFolder(folder)
	}
	// Taking the lock also shows that the folder can be written.
	unlock, err := lock(context.Background(), path, target)
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := load(target); err != nil {
		return err
	}
	_, err = statWritable(target)
	return err
}

// load treats a missing file as an empty one.
func load(path string) (*document, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	d, err := parseDocument(data)
	if err != nil {
		return nil, withFileFix(fmt.Errorf("cannot be parsed: %w", err), fixSyntax)
	}
	return d, nil
}

// explain adds the path to err, and fixAccess if err has no fix yet.
func explain(path string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	described := failure.Describe(fmt.Errorf("kubeconfig %s: %w", path, err))
	if described.Fix == "" {
		return withFileFix(described, fixAccess)
	}
	return described
}
