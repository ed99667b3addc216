package kube

import (
	"context"
	"io"
	"net"

	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// Listen returns a loopback address that leads to a control plane's API server until ctx ends.
// Another program can then reach the API wherever the engine is. It still needs its own credentials.
func Listen(ctx context.Context, on ControlPlane) (address string, _ error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go relay(ctx, near, on)
		}
	}()
	return listener.Addr().String(), nil
}

// relay leaves it to the client to report a connection that fails.
func relay(ctx context.Context, near net.Conn, on ControlPlane) {
	defer near.Close()
	far, err := on.Pipe(ctx, nodefs.Tunnel)
	if err != nil {
		return
	}
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, near)
	}()
	_, _ = io.Copy(near, far)
}
