package containerd

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/config"
)

func TestSetPasswordsChangesNothingElse(t *testing.T) {
	in := withRegistries()
	out, _ := mustRender(t, in)
	edited := "# mine\n" + string(out.Config) + "\n[other]\n  password = 'not a login'\n"
	without := SetPasswords(edited, []config.Registry{{Host: "c.test:5000"}})
	if strings.Contains(without, "b'c") || !strings.Contains(without, `"word"`) {
		t.Errorf("want only the password of c.test gone:\n%s", without)
	}
	if diff := cmp.Diff(edited, SetPasswords(without, in.Cluster.Registries[1:2])); diff != "" {
		t.Error(diff)
	}
}
