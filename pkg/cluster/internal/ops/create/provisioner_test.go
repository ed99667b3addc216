package create

import (
	"errors"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func TestSharedStorageNeedsAProvisionerInTheImage(t *testing.T) {
	for _, shared := range []bool{false, true} {
		_, err := ownAddons(&state.Record{Config: &config.Cluster{SharedStorage: shared}}, state.Image{}, nil)
		if errors.Is(err, failure.ErrRefused) != shared {
			t.Errorf("with shared storage %t: got %v", shared, err)
		}
	}
}
