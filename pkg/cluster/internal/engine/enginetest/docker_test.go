//go:build e2e

package enginetest_test

import (
	"runtime"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine/enginetest"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
)

func TestDocker(t *testing.T) {
	docker, err := engine.Open(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer docker.Close()
	image, err := nodeimage.Builder{Engine: docker, Architecture: runtime.GOARCH}.Any(t.Context())
	if image == "" {
		t.Fatalf("no node image (%v); run `kjoin build node-image` first", err)
	}
	enginetest.Run(t, backend.Connection{Client: docker}, image)
}
