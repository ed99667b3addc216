package main

import (
	"context"
	"net"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// dialInNamespace connects to an IP address and port from the network namespace at a path.
func dialInNamespace(ctx context.Context, path, network, address string) (net.Conn, error) {
	namespace, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer namespace.Close()
	var connection net.Conn
	var group errgroup.Group
	group.Go(func() (err error) {
		// The thread stays locked, so Go discards it when this goroutine ends.
		runtime.LockOSThread()
		if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			return os.NewSyscallError("setns", err)
		}
		connection, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	err = group.Wait()
	return connection, err
}
