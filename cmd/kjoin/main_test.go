package main

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	version = "v1.2.3"
	testscript.Main(m, map[string]func(){"kjoin": main, "kind": main})
}

// TestScripts starts each script with no engine, so a command that asks Docker
// before it has checked its input exits 1 where the script expects 2.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("DOCKER_HOST", "unix://"+filepath.Join(env.WorkDir, "none"))
			env.Setenv("KUBECONFIG", filepath.Join(env.WorkDir, "kubeconfig"))
			// A program built with -race otherwise sleeps for a second as it exits.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "emptyengine": emptyEngine},
	})
}

// exits is `exits CODE PROGRAM ARGS...`.
func exits(script *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := script.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	script.Check(err)
	if strconv.Itoa(code) != args[0] {
		script.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// emptyEngine points DOCKER_HOST at an engine that has nothing to list.
func emptyEngine(script *testscript.TestScript, _ bool, _ []string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", "1.45")
		switch path.Base(r.URL.Path) {
		case "_ping":
		case "info", "version", "volumes":
			_, _ = io.WriteString(w, "{}")
		case "json", "networks":
			_, _ = io.WriteString(w, "[]")
		default:
			http.NotFound(w, r)
		}
	}))
	script.Defer(server.Close)
	script.Setenv("DOCKER_HOST", "tcp://"+server.Listener.Addr().String())
}
