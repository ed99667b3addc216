package create_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func TestAMountHidesNoContainerdSettingInSilence(t *testing.T) {
	patched := config.Cluster{ContainerdConfigPatches: []string{`debug = {level = "warn"}`}}
	for _, test := range []struct {
		cfg             config.Cluster
		target          string
		refused, warned bool
	}{
		{cfg: patched, target: "/etc/containerd/config.toml", refused: true},
		{cfg: patched, target: "/etc//containerd/", refused: true},
		{cfg: config.Cluster{ContainerdConfigPatchesJSON6902: []string{`[{"op": "add", "path": "/debug", "value": {}}]`}}, target: "/etc/containerd", refused: true},
		{cfg: config.Cluster{LocalRegistry: &config.LocalRegistry{}}, target: "/etc/containerd", warned: true},
		{cfg: patched, target: "/etc/containerd/certs.d"},
		{target: "/etc/containerd/config.toml"},
	} {
		test.cfg.Nodes = []config.Node{{}, {Role: config.Worker, ExtraMounts: []config.Mount{{HostPath: t.TempDir(), ContainerPath: test.target}}}}
		warnings := ""
		_, err := create.Resolve(&test.cfg, func(e event.Event) { warnings += e.Message })
		if refused := errors.Is(err, failure.ErrInvalid) && strings.Contains(err.Error(), "nodes[1].extraMounts"); refused != test.refused || !refused && err != nil {
			t.Errorf("a mount at %s: got the error %v, want a refusal: %t", test.target, err, test.refused)
		}
		if strings.Contains(warnings, "config_path") != test.warned {
			t.Errorf("a mount at %s: got the warnings %q, want one: %t", test.target, warnings, test.warned)
		}
		if _, _, err := test.cfg.Resolve(); err != nil {
			t.Errorf("a stored config with a mount at %s does not open: %v", test.target, err)
		}
	}
}
