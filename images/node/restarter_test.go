//go:build linux

package node_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
)

func TestRestarterStartsOnlyWhatFailedToAttach(t *testing.T) {
	s := newSandbox(t, "scripts/restarter")
	containers := map[string]struct{ policy, failure string }{
		"detached":   {"unless-stopped", "could not attach to network"},
		"incomplete": {"no", "could not attach to network"},
		"stopped":    {"unless-stopped", ""},
	}
	var rounds atomic.Int32
	// The second round has a manager, and there is no third.
	s.standIn("sleep", func(call) (string, int) { return "", int(rounds.Add(1) / 3) })

	engine := http.NewServeMux()
	engine.HandleFunc("GET /info", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"Swarm": {"LocalNodeState": %q}}`, map[int32]string{1: "pending", 2: "active"}[rounds.Load()])
	})
	engine.HandleFunc("GET /containers/json", func(w http.ResponseWriter, r *http.Request) {
		equal(t, "the filters", `{"label": ["cluster=demo"], "status": ["exited"]}`, r.FormValue("filters"))
		fmt.Fprint(w, `[{"Id": "stopped"}, {"Id": "detached"}, {"Id": "incomplete"}]`)
	})
	engine.HandleFunc("GET /containers/{id}/json", func(w http.ResponseWriter, r *http.Request) {
		id := r.PathValue("id")
		fmt.Fprintf(w, `{"Name": "/%s", "HostConfig": {"RestartPolicy": {"Name": %q}}, "State": {"Error": %q}}`,
			id, containers[id].policy, containers[id].failure)
	})
	engine.HandleFunc("POST /containers/{id}/start", func(_ http.ResponseWriter, r *http.Request) {
		s.record("start " + r.PathValue("id"))
	})
	// The sandbox's own path may be too long for a socket.
	root, err := os.Open(s.root)
	must(t, err)
	t.Cleanup(func() { root.Close() })
	listener, err := net.Listen("unix", fmt.Sprintf("/proc/self/fd/%d/engine.sock", root.Fd()))
	must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: engine}}
	server.Start()
	t.Cleanup(server.Close)

	restarter := s.start("restarter", "engine.sock", "cluster=demo")
	restarter.wait()
	equal(t, "the log", "starting detached again after: could not attach to network\n", restarter.output.String())
	s.wantEntries("", "sleep 5", "sleep 5", "start detached", "sleep 5")
}
