package kubeconfig

import (
	"context"
	"errors"
	"os"
	"slices"
)

// Check reports whether Write could parse and write its destination, and
// changes nothing. Here and below, an empty explicitPath stands for the files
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
	if path, err = holder(ctx, paths, e.Name); err != nil {
		return "", err
	}
	err = createOrEdit(ctx, path, e.Name, func(d *document) bool {
		d.put(entry, e.Name)
		if path == first {
			d.setCurrent(e.Name)
		}
		return true
	})
	if err == nil && path != first {
		// The first file that sets a current context decides it.
		err = createOrEdit(ctx, first, e.Name, func(d *document) bool { return d.setCurrent(e.Name) })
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
	err = editAll(ctx, explicitPath, e.Name, func(d *document) bool {
		found = found || d.has(e.Name)
		return d.refresh(entry, e.Name)
	})
	return found, err
}

// Remove deletes the entry from every file that has it, and unsets a current
// context that names it. It creates nothing.
func Remove(ctx context.Context, explicitPath, name string) error {
	return editAll(ctx, explicitPath, name, func(d *document) bool { return d.remove(name) })
}

// editAll goes on past a file that fails, so that one broken file does not
// leave a stale entry in the others.
func editAll(ctx context.Context, explicitPath, name string, change change) error {
	paths, err := searchPath(explicitPath)
	if err != nil {
		return err
	}
	var errs []error
	for _, path := range slices.DeleteFunc(paths, missing) {
		errs = append(errs, edit(ctx, path, name, change))
	}
	return errors.Join(errs...)
}

// holder picks the file that the named entry belongs in.
func holder(ctx context.Context, paths []string, name string) (string, error) {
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
	err = edit(ctx, path, name, func(d *document) bool {
		found = d.has(name)
		return false
	})
	return found, err
}
