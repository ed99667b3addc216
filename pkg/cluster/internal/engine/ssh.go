package engine

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"time"

	"github.com/docker/cli/cli/connhelper"
	"github.com/docker/docker/client"
)

// sshLogins is how many logins to an engine may be under way. Each connection is a login, and by
// default sshd drops some when over ten wait. A command may hold two clients of one engine.
const sshLogins = 5

// sshOptions returns the client's options for an ssh:// host, and none for another.
func sshOptions(host string) ([]client.Opt, error) {
	// Without keep-alives, ssh waits for hours on a machine that has gone.
	helper, err := connhelper.GetConnectionHelperWithSSHOpts(host, []string{"-o", "ServerAliveInterval=5", "-o", "ServerAliveCountMax=6"})
	if helper == nil {
		return nil, err
	}
	reusing := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16, IdleConnTimeout: 30 * time.Second}, CheckRedirect: client.CheckRedirect}
	return []client.Opt{client.WithHTTPClient(reusing), client.WithHost(helper.Host), client.WithDialContext(limitLogins(helper.Dialer))}, nil
}

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// limitLogins returns a dialer that has at most sshLogins connections on which the engine has not answered yet.
func limitLogins(dial dialer) dialer {
	logins := make(chan struct{}, sshLogins)
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		select {
		case logins <- struct{}{}:
			defer func() { <-logins }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		// This only starts ssh.
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		if err := awaitAnswer(ctx, conn); err != nil {
			_ = conn.Close()
			return nil, err
		}
		return conn, nil
	}
}

// awaitAnswer pings the engine, and leaves the connection ready for the next request.
func awaitAnswer(ctx context.Context, conn net.Conn) error {
	ping, err := http.NewRequestWithContext(ctx, http.MethodHead, "http://"+client.DummyHost+"/_ping", nil)
	if err != nil {
		return err
	}
	if err := ping.Write(conn); err != nil {
		return err
	}
	answer, err := http.ReadResponse(bufio.NewReader(conn), ping)
	if err != nil {
		return err
	}
	return answer.Body.Close()
}
