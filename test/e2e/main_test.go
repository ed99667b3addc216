//go:build e2e

// Package e2e tests kjoin on real clusters.
package e2e

import (
	"log"
	"os"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

func TestMain(m *testing.M) {
	if err := liftParallelLimit(); err != nil {
		log.Fatal(err)
	}
	os.Exit(harness.Main(m))
}
