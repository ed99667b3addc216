package containerd

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/config"
)

func withPullCache(in Input, clusterID string) Input {
	in.PullCache = &PullCache{Address: netip.MustParseAddr("192.0.2.4"), Queue: netip.MustParseAddr("192.0.2.5"), ClusterID: clusterID}
	return in
}

func upstreamsOf(out Output) (all []string) {
	for _, cache := range out.Caches {
		all = append(all, strings.TrimSpace(fmt.Sprintf("%s %s %s", &cache.Upstream, cache.Username, cache.CA)))
	}
	return all
}

func cacheURL(cache Cache) string {
	return fmt.Sprintf("http://192.0.2.5:%d%sv2 http://192.0.2.4:%[1]d%[2]sv2", cache.Port, cache.Prefix)
}

func TestEachUpstreamHasOneCacheBeforeIt(t *testing.T) {
	out, _ := mustRender(t, withPullCache(withRegistries(), "one"))
	want := []string{
		"https://z.test", "http://b.test:5000/x me", "https://c.test:5000 me PEM", "https://a.test", "http://plain.test",
		"https://registry-1.docker.io", "https://registry.k8s.io", "https://quay.io", "https://ghcr.io", "https://gcr.io",
	}
	if diff := cmp.Diff(want, upstreamsOf(out)); diff != "" {
		t.Fatal(diff)
	}
	cache := func(i int) string { return cacheURL(out.Caches[i]) }
	for host, want := range map[string][]string{
		"a.test":         {cache(0), "https://z.test", cache(1), "http://b.test:5000/x", cache(2), "https://c.test:5000", cache(3)},
		"c.test:5000":    {cache(2)},
		"docker.io":      {cache(5)},
		"localhost:5001": nil,
	} {
		var got []string
		for _, match := range regexp.MustCompile(`\[host\.'(.*)'\]`).FindAllStringSubmatch(string(out.HostFiles[host+"/hosts.toml"]), -1) {
			got = append(got, match[1])
		}
		if diff := cmp.Diff(strings.Join(want, " "), strings.Join(got, " ")); diff != "" {
			t.Errorf("the mirrors of %s: %s", host, diff)
		}
	}
	if text := string(out.HostFiles["docker.io/hosts.toml"]); !strings.HasPrefix(text, "server = 'https://registry-1.docker.io'") || !strings.Contains(text, "dial_timeout") {
		t.Errorf("a pull cannot pass a cache that is down:\n%s", text)
	}
}

func TestOnlyTheSameLoginSharesACache(t *testing.T) {
	render := func(clusterID, username, password string) Cache {
		cluster := &config.Cluster{Registries: []config.Registry{{Host: "a.test", Username: username, Password: password}}}
		out, _ := mustRender(t, withPullCache(Input{Cluster: cluster}, clusterID))
		return out.Caches[0]
	}
	first := render("one", "me", "word")
	if again := render("one", "me", "word"); again != first {
		t.Errorf("the same cluster gets %v and %v", first, again)
	}
	if other := render("two", "me", "word"); other.Key != first.Key || other.Prefix == first.Prefix {
		t.Errorf("want the same key and another prefix: %v and %v", first, other)
	}
	for _, login := range [][2]string{{"", ""}, {"me", "wrong"}, {"you", "word"}, {"mew", "ord"}} {
		if other := render("one", login[0], login[1]); other.Key == first.Key || other.Prefix == first.Prefix {
			t.Errorf("the login %q reaches the cache of another", login)
		}
	}
}

func TestWhatIsCached(t *testing.T) {
	login := criTable + `.registry.configs."a.test".auth]` + "\nusername = 'patched'\npassword = 'word'"
	for name, test := range map[string]struct {
		cluster    config.Cluster
		listedOnly bool
		want       []string
	}{
		"nothing listed": {listedOnly: true},
		"not the node's loopback": {
			config.Cluster{Registries: []config.Registry{{Host: "localhost:5001", Mirrors: []string{"http://127.0.0.1:1", "http://[::1]", "http://b.test/v2/"}}}},
			true, []string{"http://b.test"},
		},
		"a mirror that is the server": {
			config.Cluster{Registries: []config.Registry{{Host: "a.test", Mirrors: []string{"https://a.test/"}}}}, true, []string{"https://a.test"},
		},
		"a login from a patch": {
			config.Cluster{Registries: []config.Registry{{Host: "a.test"}}, ContainerdConfigPatches: []string{login}}, true, []string{"https://a.test patched"},
		},
	} {
		in := withPullCache(Input{Cluster: &test.cluster}, "one")
		in.PullCache.ListedOnly = test.listedOnly
		out, _ := mustRender(t, in)
		if diff := cmp.Diff(test.want, upstreamsOf(out)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAPatchsMirrorForAllHostsStaysInUse(t *testing.T) {
	cluster := &config.Cluster{ContainerdConfigPatches: []string{criTable + `.registry.mirrors."*"]` + "\nendpoint = ['http://all.test']"}}
	out, _ := mustRender(t, withPullCache(Input{Cluster: cluster}, "one"))
	if strings.Contains(string(out.Config), "quay.io") || out.HostFiles["quay.io/hosts.toml"] != nil {
		t.Errorf("quay.io no longer goes to the mirror:\n%s", out.Config)
	}
}

func TestTheLocalRegistryIsNotCachedAsAMirror(t *testing.T) {
	in := withPullCache(withRegistries(), "one")
	in.PullCache.ListedOnly = true
	in.Cluster.Registries = []config.Registry{
		{Host: "localhost:5002", PlainHTTP: true, Mirrors: []string{in.LocalRegistry.Endpoint}},
	}
	if out, _ := mustRender(t, in); len(out.Caches) > 0 {
		t.Errorf("these are cached: %q", upstreamsOf(out))
	}
}
