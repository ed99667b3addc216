package plan

import (
	"errors"
	"io"
	"sync"
)

// Each calls do for all items at once, lets every call finish, and joins the errors.
func Each[T any](items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { errs[i] = do(item) })
	}
	running.Wait()
	return errors.Join(errs...)
}

// Pipe runs produce and consume at once, and returns the error of the one that failed first.
func Pipe(produce func(io.Writer) error, consume func(io.Reader) error) error {
	reader, writer := io.Pipe()
	first, done := make(chan error, 2), make(chan struct{})
	go func() {
		defer close(done)
		err := produce(writer)
		if err != nil {
			first <- err
		}
		_ = writer.CloseWithError(err)
	}()
	// An HTTP client would close the pipe.
	err := consume(io.NopCloser(reader))
	if err == nil {
		// tar stops reading at the end of an archive, before the padding.
		_, err = io.Copy(io.Discard, reader)
	}
	if err != nil {
		first <- err
	}
	_ = reader.CloseWithError(err)
	<-done
	close(first)
	return <-first
}
