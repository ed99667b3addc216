package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/kjoin/kjoin/pkg/cluster"
)

// inputError is a file on the command line that cannot be read.
type inputError struct{ error }

func (e inputError) Unwrap() []error { return []error{e.error, cluster.ErrInvalid} }

// open opens a file that the user named, which is standard input for "-".
func (a *app) open(ctx context.Context, path string) (io.ReadCloser, error) {
	if path == "-" {
		return interruptible(ctx, io.NopCloser(a.Stdin)), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, inputError{err}
	}
	info, err := file.Stat()
	switch {
	case err != nil:
		_ = file.Close()
		return nil, err
	case info.Mode().IsRegular():
		return file, nil
	case info.IsDir():
		_ = file.Close()
		return nil, inputError{fmt.Errorf("%s is a folder, not a file", path)}
	}
	return interruptible(ctx, file), nil
}

// interruptible lets Ctrl-C end a read that is blocked on a pipe or terminal.
func interruptible(ctx context.Context, source io.ReadCloser) io.ReadCloser {
	reader, writer := io.Pipe()
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	go func() {
		defer source.Close()
		defer stop()
		_, err := io.Copy(writer, source)
		writer.CloseWithError(err)
	}()
	return reader
}
