//go:build linux

package create_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/config"
)

func TestRancherDesktopInWSLMountsAFile(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.Backend.Host.System = "Rancher Desktop WSL Distribution"
		folder, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
		w.Must(os.WriteFile(filepath.Join(folder, "audit policy"), nil, 0o600))
		w.Must(os.Symlink(filepath.Join(folder, "audit policy"), link))
		cfg := fake.Config("demo", 1, 1)
		cfg.Nodes[1].ExtraMounts = []config.Mount{{HostPath: link, ContainerPath: "/etc/audit.yaml", ReadOnly: true}}
		w.MustMake(cfg)
		_, err := w.Add(t.Context(), "demo", config.Worker, 1)
		w.Must(err)

		for _, name := range []string{"demo-worker", "demo-worker2"} {
			spec := w.Spec(name)
			if bind := spec.Binds[0]; bind.Source != folder || !slices.Equal(bind.Options, []string{"ro"}) {
				t.Errorf("%s binds %+v", name, bind)
			}
			if !slices.Contains(spec.Env, "KJOIN_FILE_0=audit policy/etc/audit.yaml") {
				t.Errorf("%s has the variables %q", name, spec.Env)
			}
		}
	})
}
