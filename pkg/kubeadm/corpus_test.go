package kubeadm

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/containerd"
)

// realConfigs holds other projects' files, which are kept outside the repository.
const realConfigs = "../../../shared/kind-configs"

func TestRealConfigs(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(realConfigs, "*.yaml"))
	if len(files) == 0 {
		t.Skipf("%s is absent", realConfigs)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			read, err := config.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			resolved, _, err := read.Resolve()
			if err != nil {
				t.Fatal(err)
			}
			for _, version := range eras {
				renderNodes(t, resolved, version)
			}
			if out, err := containerd.Render(containerd.Input{Cluster: resolved}); err != nil || len(out.Warnings) > 0 {
				t.Error(err, out.Warnings)
			}
		})
	}
}

func renderNodes(t *testing.T, resolved *config.Cluster, version string) {
	t.Helper()
	started := false
	for _, node := range resolved.Nodes {
		in := bootstrap(version)
		in.Cluster, in.Node, in.Bootstrap = resolved, node, !started && node.Role == config.ControlPlane
		started = started || in.Bootstrap
		for _, warning := range mustRender(t, in).Warnings {
			// Some files are for another version, but none has a wrong field.
			if !strings.Contains(warning, "has no effect: it is for") {
				t.Errorf("%s: %s", version, warning)
			}
		}
	}
}
