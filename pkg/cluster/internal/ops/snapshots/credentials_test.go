package snapshots_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/snapshots"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/containerd"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

const apiServerManifest = "/etc/kubernetes/manifests/kube-apiserver.yaml"

// saveWithLogins saves a cluster that has a login of each kind. Each password holds "hush".
func saveWithLogins(t *testing.T, w *fake.World) {
	t.Setenv("A_PASSWORD", "hush-a")
	t.Setenv("HTTPS_PROXY", "http://me:hush-proxy@proxy.test")
	cfg := fake.Config("demo", 1, 0)
	cfg.Registries = []config.Registry{
		{Host: "a.test", Username: "ci", PasswordEnv: "A_PASSWORD"},
		{Host: "b.test:5000", Username: "ci", Password: "hush-b", Mirrors: []string{"https://ci:hush-c@c.test"}},
	}
	w.Must(w.Make(t.Context(), cfg, create.Options{PasswordVariables: state.PasswordVariablesOf(cfg)}))
	const apiServer = `spec: {containers: [{newer: kept, env: [{name: HTTPS_PROXY, value: "http://proxy.test"}]}]}`
	n := open(w, "demo")[0]
	w.Must(n.WriteFiles(t.Context(),
		node.File{Path: containerd.ConfigFile, Data: []byte("# my edit\n" + w.File(n.ID, nodefs.Containerd))},
		node.File{Path: apiServerManifest, Data: []byte(apiServer)}))
	w.Must(save(t.Context(), w))
	t.Setenv("A_PASSWORD", "")
	t.Setenv("HTTPS_PROXY", "")
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing in:\n%s", part, text)
		}
	}
}

func decompress(w *fake.World, path string) string {
	file, err := os.Open(path)
	w.Must(err)
	defer file.Close()
	reader, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1))
	w.Must(err)
	defer reader.Close()
	data, err := io.ReadAll(reader)
	w.Must(err)
	return string(data)
}

func TestAnExportedFileHoldsNoCredentials(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		saveWithLogins(t, w)
		w.Programs["grep"] = func(node.Command) (string, error) { return "", &node.ExitError{Code: 1} }
		file := filepath.Join(t.TempDir(), "saved.tar.zst")
		w.Must(snapshot.Export(t.Context(), w, "amd64", "saved", file))
		if before, _, found := strings.Cut(decompress(w, file), "hush"); found {
			t.Fatalf("the file holds a password, after %q", before[len(before)-80:])
		}

		for _, variable := range []string{"A_PASSWORD", "KJOIN_PASSWORD_B_TEST_5000", "KJOIN_PASSWORD_C_TEST"} {
			w.WantError(clone(t.Context(), w, file, "second"), failure.ErrInvalid, variable)
			t.Setenv(variable, "new "+variable)
		}
		w.Must(clone(t.Context(), w, file, "second"))
		wantParts(t, w.Messages(event.Warning), "HTTPS_PROXY is not set")
		wantParts(t, w.File("second-control-plane", containerd.ConfigFile),
			"# my edit", "new A_PASSWORD", "new KJOIN_PASSWORD_B_TEST_5000", "new KJOIN_PASSWORD_C_TEST")

		t.Setenv("HTTPS_PROXY", "http://you:other@elsewhere.test")
		w.Must(clone(t.Context(), w, file, "third"))
		wantParts(t, strings.Join(w.Spec("third-control-plane").Env, " "),
			"HTTPS_PROXY=http://you:other@elsewhere.test")
		wantParts(t, w.File("third-control-plane", apiServerManifest), "value: http://elsewhere.test", "newer: kept")
	})
}

func TestOnItsOwnEngineASnapshotNeedsNoVariables(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		saveWithLogins(t, w)
		w.Must(restore(t.Context(), w, "demo"))
		w.Must(clone(t.Context(), w, "saved", "second"))
		for _, name := range []string{"demo-control-plane", "second-control-plane"} {
			wantParts(t, w.File(name, containerd.ConfigFile), "# my edit", "hush-a", "hush-b", "hush-c")
		}
		t.Setenv("A_PASSWORD", "rotated")
		w.Must(clone(t.Context(), w, "saved", "third"))
		wantParts(t, w.File("third-control-plane", containerd.ConfigFile), "rotated")
	})
}

func TestACopyOfACredentialRefusesTheExport(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		saveWithLogins(t, w)
		w.Programs["grep"] = func(node.Command) (string, error) { return "/snapshot/nodes/0/var/copy\n", nil }
		file := filepath.Join(t.TempDir(), "saved.tar.zst")
		w.WantError(snapshot.Export(t.Context(), w, "amd64", "saved", file), failure.ErrRefused,
			"HTTPS_PROXY, in nodes/0/var/copy")
		if left, err := os.ReadDir(filepath.Dir(file)); err != nil || len(left) > 0 {
			t.Errorf("the export left %v, %v", left, err)
		}
	})
}

func TestAClonesExportSearchesForTheOriginalsProxy(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		saveWithLogins(t, w)
		w.Must(clone(t.Context(), w, "saved", "second"))
		_, err := snapshots.Create(t.Context(), w.Backend, "second", "again")
		w.Must(err)
		var searched strings.Builder
		w.Programs["grep"] = func(command node.Command) (string, error) {
			_, err := io.Copy(&searched, command.Stdin)
			return "", err
		}
		file := filepath.Join(t.TempDir(), "again.tar.zst")
		w.Must(snapshot.Export(t.Context(), w, "amd64", "again", file))
		wantParts(t, searched.String(), "me:hush-proxy@")
		if strings.Contains(decompress(w, file), "hush") {
			t.Error("the file holds a password")
		}
	})
}

func TestALoginInAPatchRefusesTheExport(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("demo", 1, 0)
		cfg.ContainerdConfigPatches = []string{
			`[plugins."io.containerd.grpc.v1.cri".registry.configs."a.test".auth]` + "\npassword = 'pw'",
		}
		w.MustMake(cfg)
		w.Must(save(t.Context(), w))
		err := snapshot.Export(t.Context(), w, "amd64", "saved", filepath.Join(t.TempDir(), "saved.tar.zst"))
		w.WantError(err, failure.ErrRefused, "containerd patch")
	})
}
