package kubeconfig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// usersFile has what a round trip through client-go's types would alter.
const usersFile = `# Production: take care.
apiVersion: v1
kind: Config
x-team: platform
clusters:
- name: prod
  cluster:
    server: https://prod.example
    certificate-authority: certs/../ca.crt # relative
    x-future: 007
contexts:
- name: prod
  context:
    cluster: prod
    user: prod
users:
- name: prod
  user:
    exec:
      command: ./login
      args: ["--ttl", "1h"]
current-context: prod
`

func entry(name string) Entry {
	return Entry{Name: name, Server: "https://127.0.0.1:6443", CA: []byte("ca"), Cert: []byte("cert"), Key: []byte("key")}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func newFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func content(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func listing(t *testing.T, folder string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(folder)
	must(t, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func write(t *testing.T, path string, e Entry) string {
	t.Helper()
	path, err := Write(t.Context(), path, e)
	must(t, err)
	return path
}

func setKubeconfig(t *testing.T, paths ...string) {
	t.Helper()
	t.Setenv("KUBECONFIG", strings.Join(paths, string(filepath.ListSeparator)))
}

// merged is what kubectl sees in the files.
func merged(t *testing.T, paths ...string) *api.Config {
	t.Helper()
	config, err := (&clientcmd.ClientConfigLoadingRules{Precedence: paths}).Load()
	must(t, err)
	return config
}

// current is the entry that kubectl would use from one file.
func current(t *testing.T, path string) Entry {
	t.Helper()
	e, err := Parse([]byte(content(t, path)))
	must(t, err)
	return e
}
