//go:build e2e

package slow

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/test/internal/harness"
)

// TestPullsOnAnEngineWithNoUplink sets no image source, which only such an engine makes safe.
func TestPullsOnAnEngineWithNoUplink(t *testing.T) {
	const inside = "KJOIN_TEST_NO_UPLINK"
	if os.Getenv(inside) == "" {
		engine := harness.NewExtraEngine(t, "overlay2")
		engine.CopyImages(t, "kjoin.invalid/node:"+config.DefaultKubernetesVersion)
		engine.Rerun(t, inside+"=1")
		return
	}
	cli := harness.NewCLI(t)
	cli.Env = []string{"KJOIN_IMAGE_SOURCE="}

	t.Run("a bare create takes the image from packages", func(t *testing.T) {
		progress := cli.Run(t, "create", "cluster", "--name", cli.Reserve(t, "bare"), "--workers", "3").Stderr
		harness.Contains(t, progress, "reaches no registry",
			config.DefaultKubernetesVersion+", 1 control plane and 3 workers")
	})
	t.Run("a rate limit ends in the pull's own error", func(t *testing.T) {
		registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v2/" {
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(http.StatusTooManyRequests)
				_, _ = w.Write([]byte(`{"errors": [{"code": "TOOMANYREQUESTS", "message": "slow down"}]}`))
			}
		}))
		defer registry.Close()
		image := strings.TrimPrefix(registry.URL, "http://") + "/node:dev"
		failed := cli.Fail(t, 1, "create", "cluster", "--name", cli.Reserve(t, "limited"), "--image", image)
		harness.Contains(t, failed.Stderr, "is tried again", "4 tries failed", "slow down")
	})
}
