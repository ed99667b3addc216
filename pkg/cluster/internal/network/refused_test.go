package network

import (
	"errors"
	"fmt"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
)

func TestRefusedPick(t *testing.T) {
	fixed := []engine.Port{{HostPort: 80}, {HostPort: 6443}, {HostPort: 25000}}
	for message, want := range map[string]int{
		"Bind for 127.0.0.1:20001 failed: port is already allocated":                               20001,
		"listen tcp6 [::1]:29999: bind: address already in use":                                    29999,
		"failed to bind host port for 127.0.0.1:20001:172.18.0.2:6443/tcp: address already in use": 20001,
		"failed to bind host port for 0.0.0.0:80:172.18.0.2:25565/tcp: address already in use":     0,
		"Bind for 127.0.0.1:25000 failed: port is already allocated":                               0,
	} {
		if got, ok := refusedPick(fmt.Errorf("%w: %s", engine.ErrPortInUse, message), fixed); got != want || ok != (want != 0) {
			t.Errorf("%s: got %d, %t", message, got, ok)
		}
		if _, ok := refusedPick(errors.New(message), fixed); ok {
			t.Errorf("%s: an error that is not the engine's counts", message)
		}
	}
}
