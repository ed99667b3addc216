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

// TestTrustARefusedPortIsPickedAgain takes a port once kjoin has picked it. To kjoin,
// that is how a port looks that is in use on a remote engine's machine.
func TestTrustARefusedPortIsPickedAgain(t *testing.T) {
	inLane(t)
	var takeNext atomic.Bool
	hostPort := regexp.MustCompile(`"HostPort":"(\d+)"`)
	proxy := startEngineProxy(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/containers/create") {
			return false
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if match := hostPort.FindSubmatch(body); match != nil && takeNext.Swap(false) {
			if listener, err := net.Listen("tcp", "127.0.0.1:"+string(match[1])); err == nil {
				t.Cleanup(func() { _ = listener.Close() })
			}
		}
		return false
	})
	cli := harness.NewCLI(t)
	name, proxied := cli.Reserve(t, "port"), cli
	proxied.Env = []string{"DOCKER_HOST=" + proxy.host}
	for _, command := range [][]string{{"create", "cluster", "--wait", "0"}, {"add", "port", "30080"}} {
		takeNext.Store(true)
		harness.Contains(t, proxied.Run(t, append(command, "--name", name)...).Stderr, "is in use on the engine's machine")
	}
	cli.Open(t, name).NodeObject(t, "control-plane")
}
