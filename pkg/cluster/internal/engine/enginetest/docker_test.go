//go:build e2e

package enginetest_test

import (
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine/enginetest"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/config"
)

func TestDocker(t *testing.T) {
	docker, err := engine.Open(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer docker.Close()
	image := nodeimage.DefaultName(config.DefaultKubernetesVersion)
	if _, err := docker.Image(t.Context(), image); err != nil {
		t.Fatalf("%v; run `kjoin build node-image` first", err)
	}
	enginetest.Run(t, docker, image)
}
