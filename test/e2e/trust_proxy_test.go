//go:build e2e

package e2e

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// engineSocket returns the path of the engine's socket.
func engineSocket(t *testing.T) string {
	t.Helper()
	host := harness.Docker(t, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	path, ok := strings.CutPrefix(host, "unix://")
	if !ok {
		t.Fatalf("this test needs an engine on a local socket, not %s", host)
	}
	return path
}

// engineProxy offers the engine on a loopback port until it is cut or the test ends.
type engineProxy struct {
	// host is the value for DOCKER_HOST.
	host string
	// cut closes the port and every connection, as an engine that dies does.
	cut func()
}

// startEngineProxy passes on every request, except those that intercept, if set, reports having answered.
func startEngineProxy(t *testing.T, intercept func(http.ResponseWriter, *http.Request) bool) engineProxy {
	t.Helper()
	socket := engineSocket(t)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "docker"})
	forward.FlushInterval, forward.ErrorLog = -1, log.New(io.Discard, "", 0)
	forward.Transport = &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}
	alive, kill := context.WithCancel(t.Context())
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if intercept == nil || !intercept(w, r) {
				forward.ServeHTTP(w, r)
			}
		}),
		// The server forgets a connection that has become an exec's stream.
		ConnState: func(connection net.Conn, state http.ConnState) {
			if state == http.StateHijacked {
				context.AfterFunc(alive, func() { _ = connection.Close() })
			}
		},
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	go func() { _ = server.Serve(listener) }()
	proxy := engineProxy{host: "tcp://" + listener.Addr().String(), cut: sync.OnceFunc(func() { _ = server.Close(); kill() })}
	t.Cleanup(proxy.cut)
	return proxy
}
