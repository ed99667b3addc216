package companion

import (
	"net/url"
	"testing"

	"github.com/kjoin/kjoin/pkg/internal/containerd"
)

func TestAMirrorKeepsItsPath(t *testing.T) {
	for path, want := range map[string]string{"": "https://a.test", "/mirror": "https://a.test/mirror/"} {
		cache := containerd.Cache{Upstream: url.URL{Scheme: "https", Host: "a.test", Path: path}, Username: "me", Password: "word"}
		if got := configOf(cache).Proxy.RemoteURL; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
