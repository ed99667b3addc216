package kubeconfig

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func TestEverythingElseSurvives(t *testing.T) {
	const second = "---\nnotes: kept\n"
	// This is usersFile as kubectl's YAML parser reads it.
	const want = `# Production: take care.
apiVersion: v1
clusters:
- cluster:
    certificate-authority: certs/../ca.crt
    server: https://prod.example
    x-future: 7
  name: prod
contexts:
- context:
    cluster: prod
    user: prod
  name: prod
current-context: ""
kind: Config
users:
- name: prod
  user:
    exec:
      args:
      - --ttl
      - 1h
      command: ./login
x-team: platform
`
	path := newFile(t, usersFile+second)
	equal(t, path, write(t, path, entry("demo")))
	equal(t, entry("demo"), current(t, path))
	must(t, Remove(t.Context(), path, "demo"))
	equal(t, want+second, content(t, path))
	equal(t, []string{"config"}, listing(t, filepath.Dir(path)))
}

func TestOrderAndExtensionsSurvive(t *testing.T) {
	const file = `clusters:
- cluster:
    extensions:
    - extension:
        id: 9007199254740993
        text: "no"
      name: tool
    server: z
  name: z
  x-note: kept
- cluster:
    server: a
  name: a
contexts: []
current-context: ""
users: []
`
	for start, kept := range map[string]string{
		"": "", "---\n": "", "# top\n\n# more\n---\n": "# top\n\n# more\n", "\ufeff# top\n%YAML 1.1\n---\n": "# top\n",
	} {
		for _, end := range []string{"", "...\n", "---\n# next\na: b\n---\nc: d\n"} {
			path := newFile(t, start+file+end)
			write(t, path, entry("demo"))
			must(t, Remove(t.Context(), path, "demo"))
			equal(t, kept+file+end, content(t, path))
		}
	}
}

func TestWriteIntoSparseFiles(t *testing.T) {
	for _, start := range []string{"", "\n", "# a comment", "---\n", "null", "{}", "clusters: null\nusers: []\n"} {
		for _, name := range []string{"demo", "no", "123"} {
			path := newFile(t, start)
			write(t, path, entry(name))
			equal(t, entry(name), current(t, path))
		}
	}
}

func TestJSONStaysJSON(t *testing.T) {
	path := newFile(t, `{"apiVersion": "v1", "kind": "Config", "x-team": "platform"}`)
	write(t, path, entry("demo"))
	equal(t, entry("demo"), current(t, path))
	if got := content(t, path); !json.Valid([]byte(got)) || !strings.Contains(got, `"x-team": "platform"`) {
		t.Errorf("got %s", got)
	}
}

func TestWriteReplaces(t *testing.T) {
	path := newFile(t, usersFile)
	write(t, path, entry("prod"))
	equal(t, entry("prod"), current(t, path))
	equal(t, false, strings.Contains(content(t, path), "login"))
}

func TestEntryThatSharesAnAnchorIsUnchanged(t *testing.T) {
	const shared = "clusters:\n- name: demo\n  cluster: &c {server: x}\n- name: other\n  cluster: *c\n"
	removed, updated := newFile(t, shared), newFile(t, shared)
	must(t, Remove(t.Context(), removed, "demo"))
	equal(t, 1, len(merged(t, removed).Clusters))
	equal(t, "x", merged(t, removed).Clusters["other"].Server)
	_, err := Update(t.Context(), updated, entry("demo"))
	must(t, err)
	equal(t, entry("demo").Server, merged(t, updated).Clusters["demo"].Server)
	equal(t, "x", merged(t, updated).Clusters["other"].Server)
}

func TestDefaultIsInHome(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("HOMEDRIVE", "")
	setKubeconfig(t)
	must(t, Check(""))
	must(t, Remove(t.Context(), "", "demo"))
	found, err := Update(t.Context(), "", entry("demo"))
	must(t, err)
	equal(t, false, found)
	equal(t, nil, listing(t, home))
	equal(t, filepath.Join(home, ".kube", "config"), write(t, "", entry("demo")))
}

func TestNullDeviceDiscards(t *testing.T) {
	must(t, Check(os.DevNull))
	equal(t, os.DevNull, write(t, os.DevNull, entry("demo")))
}

func TestSeveralFiles(t *testing.T) {
	absent := func() string { return filepath.Join(t.TempDir(), "absent") }
	t.Run("the first that exists", func(t *testing.T) {
		a, b, c := absent(), newFile(t, usersFile), newFile(t, usersFile)
		setKubeconfig(t, "", a, b, c, b)
		equal(t, b, write(t, "", entry("demo")))
		equal(t, "demo", merged(t, a, b, c).CurrentContext)
		equal(t, usersFile, content(t, c))
		equal(t, true, missing(a))
	})
	t.Run("the last if none exists", func(t *testing.T) {
		a, b := absent(), absent()
		setKubeconfig(t, a, b)
		equal(t, b, write(t, "", entry("demo")))
		equal(t, true, missing(a))
	})
	t.Run("the one that has the entry", func(t *testing.T) {
		a, b := newFile(t, usersFile), write(t, absent(), entry("demo"))
		setKubeconfig(t, a, b)
		moved := entry("demo")
		moved.Server = "https://127.0.0.1:7443"
		equal(t, b, write(t, "", moved))
		equal(t, "demo", merged(t, a, b).CurrentContext)
		equal(t, moved.Server, merged(t, a, b).Clusters["demo"].Server)
		equal(t, 1, len(merged(t, a).Clusters))

		must(t, Remove(t.Context(), "", "demo"))
		equal(t, "", merged(t, a, b).CurrentContext)
		equal(t, false, strings.Contains(content(t, a)+content(t, b), "demo"))
	})
	t.Run("an explicit path wins", func(t *testing.T) {
		a, b := newFile(t, usersFile), absent()
		setKubeconfig(t, a)
		equal(t, b, write(t, b, entry("demo")))
		equal(t, usersFile, content(t, a))
	})
	t.Run("remove goes on past a broken file", func(t *testing.T) {
		a, b := newFile(t, "{broken"), write(t, absent(), entry("demo"))
		setKubeconfig(t, a, b)
		wantFailure(t, a, Remove(t.Context(), "", "demo"))
		equal(t, 0, len(merged(t, b).Clusters))
	})
}

func TestUpdate(t *testing.T) {
	const untouched = "kind:     Config\n"
	a := newFile(t, untouched)
	b := newFile(t, strings.NewReplacer(
		"current-context: prod", "current-context: other",
		"    user: prod\n", "    user: prod\n    namespace: mine\n").Replace(usersFile))
	setKubeconfig(t, a, b)
	found, err := Update(t.Context(), "", entry("prod"))
	must(t, err)
	equal(t, true, found)
	config := merged(t, a, b)
	equal(t, "https://127.0.0.1:6443", config.Clusters["prod"].Server)
	equal(t, "", config.Clusters["prod"].CertificateAuthority)
	equal(t, "key", string(config.AuthInfos["prod"].ClientKeyData))
	equal(t, "mine", config.Contexts["prod"].Namespace)
	equal(t, "other", config.CurrentContext)

	found, err = Update(t.Context(), "", entry("demo"))
	must(t, err)
	equal(t, false, found)
	must(t, Remove(t.Context(), "", "demo"))
	equal(t, untouched, content(t, a))
}

// wantFailure expects an error that names path and carries advice.
func wantFailure(t *testing.T, path string, err error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), path) || failure.Describe(err).Fix == "" {
		t.Errorf("got %v, want an error with a fix that names %s", err, path)
	}
}

func wantRefused(t *testing.T, path string) {
	t.Helper()
	wantFailure(t, path, Check(path))
	_, err := Write(t.Context(), path, entry("demo"))
	wantFailure(t, path, err)
}

func TestBadDestinationIsLeftAlone(t *testing.T) {
	for _, bad := range []string{"{broken", "just text", "clusters: 3", "apiVersion: v1\nkind: Pod\n"} {
		path := newFile(t, bad)
		wantRefused(t, path)
		equal(t, bad, content(t, path))
		equal(t, []string{"config"}, listing(t, filepath.Dir(path)))
	}
	wantRefused(t, t.TempDir())
	wantRefused(t, filepath.Join(newFile(t, ""), "below", "a-file"))
}
