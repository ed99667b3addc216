package engine

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func TestPullFailuresGetTheirKind(t *testing.T) {
	const (
		ping     = `Get "https://a.invalid/v2/": `
		resolve  = `failed to resolve reference "a.invalid/a:1": `
		manifest = resolve + `failed to do request: Head "https://a.invalid/v2/a/manifests/1": `
		podman   = "initializing source docker://a.invalid/a:1: pinging container registry a.invalid: " + ping
	)
	kinds := map[error][]string{
		failure.ErrNotFound: {
			"manifest for a:1 not found: manifest unknown: manifest unknown",
			resolve + "a.invalid/a:1: not found",
			"pull access denied for a, repository does not exist or may require 'docker login'",
		},
		ErrNoRegistry: {
			ping + "dial tcp: lookup a.invalid on 127.0.0.1:53: server misbehaving",
			ping + "dial tcp 192.0.2.1:443: connect: network is unreachable",
			ping + "dial tcp 192.0.2.1:443: connect: permission denied",
			ping + "net/http: request canceled while waiting for connection (Client.Timeout exceeded)",
			ping + "context deadline exceeded",
			ping + "proxyconnect tcp: dial tcp 127.0.0.1:1: connect: connection refused",
			ping + "Forbidden",
			manifest + "dial tcp: lookup a.invalid: no such host",
			podman + "dial tcp: lookup a.invalid: Temporary failure in name resolution",
		},
		ErrPullDenied: {`Head "https://a.invalid/v2/a/manifests/1": unauthorized: incorrect username or password`},
		nil: {
			"toomanyrequests: You have reached your pull rate limit",
			resolve + "unexpected status from HEAD request to https://a.invalid/v2/a/manifests/1: 429 Too Many Requests",
			"received unexpected HTTP status: 503 Service Unavailable",
			ping + "read tcp 192.0.2.2:4->192.0.2.1:443: read: connection reset by peer",
			ping + "net/http: TLS handshake timeout",
			manifest + "EOF",
			"error pulling image configuration: download failed after attempts=6: dial tcp 192.0.2.1:443: i/o timeout",
			`Get "https://b.invalid/token?scope=repository%3Aa%3Apull": dial tcp 192.0.2.1:443: i/o timeout`,
		},
	}
	for want, messages := range kinds {
		for _, message := range messages {
			late := func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprintf(w, `{"errorDetail":{"message":%q}}`, message)
			}
			for _, handle := range []http.HandlerFunc{refuse(500, message), late} {
				err := open(t, handle).Pull(t.Context(), "a.invalid/a:1", nil)
				if err == nil || !strings.Contains(err.Error(), message) {
					t.Fatalf("%s: got %v", message, err)
				}
				for kind := range kinds {
					if kind != nil && errors.Is(err, kind) != errors.Is(want, kind) {
						t.Errorf("%s: want the kind %v, and is it %v: %t", message, want, kind, errors.Is(err, kind))
					}
				}
			}
		}
	}
}
