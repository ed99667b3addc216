package engine

import (
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/docker/docker/client"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// isolate returns an empty folder that stands for the user's Docker settings.
func isolate(t *testing.T) string {
	dir := t.TempDir()
	for _, name := range []string{"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "DOCKER_API_VERSION", "CONTAINER_HOST", "REGISTRY_AUTH_FILE"} {
		t.Setenv(name, "")
	}
	for _, name := range []string{"DOCKER_CONFIG", "HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		t.Setenv(name, dir)
	}
	return dir
}

func write(t *testing.T, text string, path ...string) string {
	t.Helper()
	file := filepath.Join(path...)
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return file
}

// addContext returns the folder for the context's TLS files.
func addContext(t *testing.T, dir, name, host string, skipVerify bool) string {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	write(t, fmt.Sprintf(`{"Name":%q,"Endpoints":{"docker":{"Host":%q,"SkipTLSVerify":%t}}}`, name, host, skipVerify), dir, "contexts", "meta", id, "meta.json")
	return filepath.Join(dir, "contexts", "tls", id, "docker")
}

// daemon answers pings as an old engine, and the rest with handle, without the version in the path.
func daemon(t *testing.T, handle http.HandlerFunc) *httptest.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("/_ping", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Api-Version", "1.41") })
	mux.Handle("/v1.41/", http.StripPrefix("/v1.41", handle))
	server := httptest.NewUnstartedServer(mux)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(server.Close)
	return server
}

func hostOf(server *httptest.Server) string { return "tcp://" + server.Listener.Addr().String() }

func open(t *testing.T, handle http.HandlerFunc) *Client {
	t.Helper()
	isolate(t)
	server := daemon(t, handle)
	server.Start()
	e, err := Open(t.Context(), hostOf(server))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func TestTargetFollowsTheDockerCommandsOrder(t *testing.T) {
	dir := isolate(t)
	check := func(given, want string) {
		t.Helper()
		if got, err := findTarget(given); err != nil || got.Host != want {
			t.Errorf("got %q, %v, want %q", got.Host, err, want)
		}
	}
	check("", client.DefaultDockerHost)
	addContext(t, dir, "desktop", "unix:///desktop.sock", false)
	addContext(t, dir, "colima", "unix:///colima.sock", false)
	write(t, `{"currentContext":"desktop"}`, dir, "config.json")
	check("", "unix:///desktop.sock")
	t.Setenv("DOCKER_CONTEXT", "colima")
	check("", "unix:///colima.sock")
	t.Setenv("DOCKER_CONTEXT", "default")
	check("", client.DefaultDockerHost)
	t.Setenv("DOCKER_CONTEXT", "gone")
	if _, err := findTarget(""); err == nil || !strings.Contains(err.Error(), `context "gone"`) {
		t.Errorf("got %v", err)
	}
	t.Setenv("DOCKER_HOST", "unix:///variable.sock")
	check("", "unix:///variable.sock")
	check("unix:///given.sock", "unix:///given.sock")
}

func TestTLS(t *testing.T) {
	dir := isolate(t)
	server := daemon(t, http.NotFound)
	server.StartTLS()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	check := func(what string, want bool) {
		t.Helper()
		e, err := Open(t.Context(), "")
		if err == nil {
			_ = e.Close()
		}
		if (err == nil) != want {
			t.Errorf("%s: got %v, want success: %t", what, err, want)
		}
	}
	t.Setenv("DOCKER_CONTEXT", "remote")
	addContext(t, dir, "remote", hostOf(server), true)
	check("a context that skips verification", true)
	tlsDir := addContext(t, dir, "remote", hostOf(server), false)
	check("a context without TLS", false)
	write(t, ca, tlsDir, "ca.pem")
	check("a context with a CA", true)

	t.Setenv("DOCKER_HOST", hostOf(server))
	t.Setenv("DOCKER_TLS_VERIFY", "1")
	if _, err := Open(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("DOCKER_TLS_VERIFY without a CA must still speak TLS, but got %v", err)
	}
	write(t, ca, dir, "ca.pem")
	check("DOCKER_TLS_VERIFY with a CA", true)
}

func TestNoEngine(t *testing.T) {
	host := "unix://" + filepath.Join(isolate(t), "none")
	_, err := Open(t.Context(), host)
	if !errors.Is(err, ErrUnreachable) || !strings.Contains(err.Error(), host) || !strings.Contains(failure.Describe(err).Fix, "start Docker") {
		t.Errorf("got %v", err)
	}
}
