package hostcheck

import (
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
)

func TestRemappedEngineIsRefused(t *testing.T) {
	got := checkEngine(engine.Info{OSType: "linux", APIVersion: "1.45", Remap: true})
	if got.Level != Failure || !strings.Contains(got.Message, "userns-remap") {
		t.Errorf("got %+v", got)
	}
}
