//go:build e2e

package e2e

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// runWithRefusedPort runs a command, and takes the first port that it picks. The command must pick another.
// To kjoin, that is how a port looks that is in use on a remote engine's machine.
func runWithRefusedPort(t *testing.T, cli harness.CLI, args ...string) {
	t.Helper()
	var taken atomic.Bool
	hostPort := regexp.MustCompile(`"HostPort":"(\d+)"`)
	proxy := startEngineProxy(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/containers/create") {
			return false
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if match := hostPort.FindSubmatch(body); match != nil && !taken.Swap(true) {
			if listener, err := net.Listen("tcp", "127.0.0.1:"+string(match[1])); err == nil {
				t.Cleanup(func() { _ = listener.Close() })
			}
		}
		return false
	})
	cli.Env = []string{"DOCKER_HOST=" + proxy.host}
	harness.Contains(t, cli.Run(t, args...).Stderr, "is in use on the engine's machine")
}
