//go:build linux

package engine

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

func TestRancherDesktopInWSLIsAskedToCopyOnlyFromAStoppedContainer(t *testing.T) {
	t.Setenv("WSL_DISTRO_NAME", "Debian")
	for state, want := range map[string]string{"running": "exec", "exited": "archive"} {
		var first atomic.Pointer[string]
		e := open(t, func(w http.ResponseWriter, r *http.Request) {
			switch call := r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]; call {
			case "info":
				fmt.Fprint(w, `{"OperatingSystem": "Rancher Desktop WSL Distribution"}`)
			case "json":
				fmt.Fprintf(w, `{"State": {"Status": %q}, "Config": {}, "HostConfig": {}, "NetworkSettings": {}}`, state)
			default:
				first.CompareAndSwap(nil, &call)
				refuse(http.StatusNotFound, "No such container")(w, r)
			}
		})
		if _, err := e.ReadFile(t.Context(), "a", "/etc/mounted"); err == nil || *first.Load() != want {
			t.Errorf("a container that is %s was read by %s: %v", state, *first.Load(), err)
		}
	}
}
