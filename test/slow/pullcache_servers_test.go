//go:build e2e

package slow

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// serveOn runs a server on one of the host's addresses, with TLS unless that is nil, and returns its host and port.
func serveOn(t *testing.T, address string, secure *tls.Config, handler http.HandlerFunc) string {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(address, "0"))
	harness.Check(t, err)
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return listener.Addr().String()
}

func forward(w http.ResponseWriter, r *http.Request, to string) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: to})
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	proxy.ServeHTTP(w, r)
}

// serveWithTokens offers a registry to those who get a token with the login, as public
// registries do. Its CA is in tokens.pem.
func serveWithTokens(t *testing.T, cli harness.CLI, address string, registry harness.Registry) string {
	t.Helper()
	token := harness.Name("token")
	secure := &tls.Config{Certificates: []tls.Certificate{cli.SelfSigned(t, "tokens", address)}}
	return serveOn(t, address, secure, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/token" && r.Method == http.MethodPost:
			http.NotFound(w, r)
		case r.URL.Path == "/token" && user == harness.RegistryUser && password == harness.RegistryPassword:
			fmt.Fprintf(w, `{"token": %q}`, token)
		case r.Header.Get("Authorization") == "Bearer "+token:
			forward(w, r, registry.Published)
		default:
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="https://%s/token",service="test"`, r.Host))
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
}

// serveProxy runs an HTTP proxy that leads only to some hosts, at the addresses given, and returns its URL.
func serveProxy(t *testing.T, address string, hosts map[string]string) string {
	t.Helper()
	return "http://" + serveOn(t, address, nil, func(w http.ResponseWriter, r *http.Request) {
		switch to := hosts[r.Host]; {
		case to == "":
			w.WriteHeader(http.StatusForbidden)
		case r.Method == http.MethodConnect:
			tunnel(w, to)
		default:
			forward(w, r, to)
		}
	})
}

func tunnel(w http.ResponseWriter, to string) {
	server, err := net.Dial("tcp", to)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(client, server) }()
	_, _ = io.Copy(server, client)
}
