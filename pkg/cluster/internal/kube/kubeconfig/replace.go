package kubeconfig

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const (
	newFileMode   = 0o600
	newFolderMode = 0o700
	tempPattern   = ".kjoin-*.tmp"
)

// replace swaps the file's content atomically, keeping its mode and owner.
func replace(path string, data []byte) error {
	old, err := statWritable(path)
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), tempPattern)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }()
	mode := fs.FileMode(newFileMode)
	if old != nil {
		mode = old.Mode().Perm()
		keepOwner(temp, old)
	}
	// Some file systems have no modes to set. The file then stays at 0600.
	_ = temp.Chmod(mode)
	if err := writeAndClose(temp, data); err != nil {
		return err
	}
	err = os.Rename(temp.Name(), path)
	if !errors.Is(err, syscall.EBUSY) {
		return err
	}
	// A file that is mounted into a container cannot be renamed over.
	mounted, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return writeAndClose(mounted, data)
}

// writeAndClose replaces the file's content with data, syncs it and closes it.
func writeAndClose(file *os.File, data []byte) error {
	_, err := file.Write(data)
	if err == nil {
		err = file.Truncate(int64(len(data)))
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// statWritable returns nil for a missing file. It refuses a read-only one,
// which a rename would replace regardless.
func statWritable(path string) (fs.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	return info, errors.Join(err, file.Close())
}

// checkFolder reports whether something can be created in folder.
func checkFolder(folder string) error {
	probe, err := os.CreateTemp(folder, tempPattern)
	if err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			// Name the folder in the error, not the temporary file.
			return &fs.PathError{Op: "write in", Path: folder, Err: cause.Err}
		}
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}
