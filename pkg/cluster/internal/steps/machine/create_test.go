package machine

import (
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
)

func TestNeedsMapper(t *testing.T) {
	for _, test := range []struct {
		host engine.Info
		want bool
	}{
		{engine.Info{Driver: "overlay2", BackingFS: "extfs"}, false},
		{engine.Info{Driver: "overlay2", BackingFS: "btrfs"}, true},
		{engine.Info{Driver: "zfs"}, true},
		{engine.Info{Driver: "overlayfs"}, true},
		{engine.Info{Driver: "overlayfs", System: "Docker Desktop"}, false},
		{engine.Info{Driver: "btrfs", Rootless: true}, false},
	} {
		if got := needsMapper(test.host); got != test.want {
			t.Errorf("%+v: got %v", test.host, got)
		}
	}
}
