//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// TestTrustInstalledBinariesCreateClusters installs what is committed, in both documented ways.
func TestTrustInstalledBinariesCreateClusters(t *testing.T) {
	inLane(t)
	const version = "v9.8.7"
	clone, unpacked, gobin := t.TempDir(), t.TempDir(), t.TempDir()

	runIn(t, clone, nil, "git", "clone", "--quiet", "--depth", "1", "file://"+harness.Root(), ".")
	// With -trimpath, Go would compile every dependency once more.
	flags := "GOFLAGS=" + os.Getenv("GOFLAGS") + " -trimpath=false"
	runIn(t, clone, []string{flags, "VERSION=" + version[1:], "TARGETS=" + runtime.GOOS + "_" + runtime.GOARCH}, "make", "dist")
	runIn(t, filepath.Join(clone, "dist"), nil, "sha256sum", "--check", "SHA256SUMS")
	runIn(t, unpacked, nil, "tar", "-xzf", filepath.Join(clone, "dist", "kjoin-"+version+"-"+runtime.GOOS+"-"+runtime.GOARCH+".tar.gz"))
	ways := map[string]string{"archive": unpacked, "go install": gobin}
	if _, err := exec.LookPath("dpkg"); err == nil {
		root := t.TempDir()
		runIn(t, clone, nil, "dpkg", "--extract", "dist/kjoin_"+version[1:]+"_linux_"+runtime.GOARCH+".deb", root)
		runIn(t, root, nil, "grep", "-q", "__start_kjoin", "usr/share/bash-completion/completions/kjoin")
		ways["deb"] = filepath.Join(root, "usr", "bin")
	}
	runIn(t, clone, []string{"GOBIN=" + gobin}, "go", "install", "./cmd/kjoin")
	harness.Check(t, os.RemoveAll(clone))

	for way, folder := range ways {
		t.Run(way, func(t *testing.T) {
			cli := harness.CLI{Path: filepath.Join(folder, "kjoin"), Dir: t.TempDir(), Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
			if folder != gobin {
				harness.Contains(t, cli.Run(t, "version").Stdout, version)
			}
			cli.Create(t, "installed").AssertNodes(t, "control-plane")
		})
	}
}
