package kubeconfig

import (
	"context"
	"errors"
	"os"
	"slices"
)

// Check reports whether Write could parse and write its destination, and
// changes nothing. In this package, an empty explicitPath means the files
// in KUBECONFIG, or else ~/.kube/config.
func Check(explicitPath string) error {
	paths, err := searchPath(explicitPath)
	if err != nil || len(paths) == 0 {
		return err
	}
	destination := defaultFile(paths)
	for _, path := range paths {
		if path == destination {
			err = checkFile(path)
		} else {
			// Write reads the others too, to see whether they have the entry.
			_, err = contains(context.Background(), path, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Write adds or replaces the entry, makes it the current context, and returns
// the file that holds it. As with kubectl, that is the first file that has the
// name already, or else the first that exists, or else the last.
func Write(ctx context.Context, explicitPath string, e Entry) (path string, err error) {
	entry, err := e.document()
	if err != nil {
		return "", err
	}
	paths, err := searchPath(explicitPath)
	if err != nil {
		return "", err
	}
	if len(paths) == 0 {
		return os.DevNull, nil
	}
	first := defaultFile(paths)
	if path, err = fileFor(ctx, paths, e.Name); err != nil {
		return "", err
	}
	err = createOrEdit(ctx, path, func(d *document) {
		d.put(entry, e.Name)
		if path == first {
			d.setCurrent(e.Name)
		}
	})
	if err == nil && path != first {
		// The first file that sets a current context decides it.
		err = createOrEdit(ctx, first, func(d *document) { d.setCurrent(e.Name) })
	}
	if err != nil {
		return "", err
	}
	return path, nil
}

// Update rewrites the address and credentials in every file that has the entry.
// It keeps the current context and what the user added, such as a namespace.
func Update(ctx context.Context, explicitPath string, e Entry) (found bool, err error) {
	entry, err := e.document()
	if err != nil {
		return false, err
	}
	err = editAll(ctx, explicitPath, func(d *document) {
		found = found || d.has(e.Name)
		d.refresh(entry, e.Name)
	})
	return found, err
}

// Has reports whether any file has the named entry.
func Has(ctx context.Context, explicitPath, name string) (found bool, err error) {
	err = editAll(ctx, explicitPath, func(d *document) { found = found || d.has(name) })
	return found, err
}

// Remove deletes the entry from every file that has it, and unsets a current
// context that names it. It creates nothing.
func Remove(ctx context.Context, explicitPath, name string) error {
	return editAll(ctx, explicitPath, func(d *document) { d.remove(name) })
}

// editAll continues after a file fails, so that one broken file does not
// leave a stale entry in the others.
func editAll(ctx context.Context, explicitPath string, change func(*document)) error {
	paths, err := searchPath(explicitPath)
	if err != nil {
		return err
	}
	var errs []error
	for _, path := range slices.DeleteFunc(paths, missing) {
		errs = append(errs, edit(ctx, path, change))
	}
	return errors.Join(errs...)
}

// fileFor returns the file that has the named entry, or else the default file.
func fileFor(ctx context.Context, paths []string, name string) (string, error) {
	if len(paths) > 1 {
		for _, path := range paths {
			if found, err := contains(ctx, path, name); found || err != nil {
				return path, err
			}
		}
	}
	return defaultFile(paths), nil
}

func contains(ctx context.Context, path, name string) (found bool, err error) {
	if missing(path) {
		return false, nil
	}
	err = edit(ctx, path, func(d *document) { found = d.has(name) })
	return found, err
}
