//go:build e2e

// Package e2e tests kjoin on real clusters.
package e2e

import (
	"os"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
