package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

func refuse(status int, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"message":%q}`, message)
	}
}

func TestErrorsAreExplained(t *testing.T) {
	for _, test := range []struct {
		handle http.HandlerFunc
		kind   error
		want   string
	}{
		{refuse(404, "No such container: a"), failure.ErrNotFound, "No such container: a|"},
		{refuse(409, "the name is in use"), ErrConflict, "the name is in use|"},
		{refuse(403, "Pool overlaps with other one"), ErrConflict, "Pool overlaps"},
		{refuse(403, "conflicts with network a (br-a): networks have overlapping IPv4"), ErrConflict, "overlapping IPv4"},
		{refuse(500, "runc: unable to apply caps"), nil, "cannot run privileged containers: runc: unable to apply caps|use Docker 23"},
		{refuse(500, "port is already allocated"), nil, "a host port is in use"},
		{refuse(500, "write: no space left on device"), nil, "docker system df"},
		{refuse(500, `could not select device driver ""`), nil, "NVIDIA Container Toolkit"},
		{func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, ErrUnreachable, "start Docker"},
	} {
		err := open(t, test.handle).Start(t.Context(), "a")
		if err == nil || test.kind != nil && !errors.Is(err, test.kind) || !strings.Contains(err.Error()+"|"+failure.Describe(err).Fix, test.want) {
			t.Errorf("got %v, want %v with %q", err, test.kind, test.want)
		}
	}
	err := (&Client{host: "unix:///a"}).explain(fmt.Errorf("dial: %w", fs.ErrPermission))
	if !errors.Is(err, ErrUnreachable) || !strings.Contains(failure.Describe(err).Fix, "docker group") {
		t.Errorf("got %v", err)
	}
}

func TestRemoveOutwaitsAnotherRemoval(t *testing.T) {
	var tries atomic.Int32
	e := open(t, func(w http.ResponseWriter, r *http.Request) {
		if tries.Add(1) == 1 {
			refuse(409, "removal of container a is already in progress")(w, r)
		} else {
			refuse(404, "gone")(w, r)
		}
	})
	if err := errors.Join(e.Remove(t.Context(), "a"), e.RemoveNetwork(t.Context(), "a"), e.RemoveVolume(t.Context(), "a")); err != nil || tries.Load() != 4 {
		t.Errorf("got %v after %d requests", err, tries.Load())
	}
}

func TestCreateAsksForGPUsAndOutlastsItsContext(t *testing.T) {
	for gpus, want := range map[string]string{"all": "-1 [] [[gpu]]", "2": "2 [] [[gpu]]", "device=0,GPU-a": "0 [0 GPU-a] [[gpu]]"} {
		ctx, cancel := context.WithCancel(t.Context())
		e := open(t, func(w http.ResponseWriter, r *http.Request) {
			cancel()
			var body container.CreateRequest
			_ = json.NewDecoder(r.Body).Decode(&body)
			request := body.HostConfig.DeviceRequests[0]
			fmt.Fprintf(w, `{"Id":"%v %v %v"}`, request.Count, request.DeviceIDs, request.Capabilities)
		})
		if got, err := e.Create(ctx, Spec{Name: "a", GPUs: gpus}); err != nil || got != want {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
		if _, err := e.Create(ctx, Spec{}); !errors.Is(err, context.Canceled) {
			t.Errorf("with a context that has ended, got %v", err)
		}
	}
}

func TestPullReportsProgressAndALateFailure(t *testing.T) {
	e := open(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"id":"a","status":"Downloading","progressDetail":{"current":1,"total":10}}
{"id":"b","status":"Downloading","progressDetail":{"current":2,"total":20}}
{"id":"a","status":"Downloading","progressDetail":{"current":5,"total":10}}
{"errorDetail":{"message":"no space left on device"}}`)
	})
	var got string
	err := e.Pull(t.Context(), "registry.invalid/a:1", func(current, total int64) { got += fmt.Sprintf("%d/%d ", current, total) })
	if got != "0/0 1/10 3/30 7/30 " || err == nil || !strings.Contains(err.Error(), "disk is full") {
		t.Errorf("got %q, %v", got, err)
	}
}

// execs returns an engine on which every command does run, and exits with 3.
func execs(t *testing.T, run func(stdin io.Reader, stdout, stderr io.Writer)) *Client {
	return open(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/start") {
			fmt.Fprint(w, `{"Id":"e","ExitCode":3}`)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		connection, buffered, _ := http.NewResponseController(w).Hijack()
		defer connection.Close()
		fmt.Fprint(connection, "HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")
		run(buffered, stdcopy.NewStdWriter(connection, stdcopy.Stdout), stdcopy.NewStdWriter(connection, stdcopy.Stderr))
	})
}

func TestFailedCommandCanBePasted(t *testing.T) {
	e := execs(t, func(stdin io.Reader, stdout, stderr io.Writer) {
		_, _ = io.Copy(stdout, stdin)
		fmt.Fprint(stderr, "broken\n")
	})
	var out strings.Builder
	err := e.Exec(t.Context(), "a", node.Command{Args: []string{"sh", "-c", "a b"}, Stdin: strings.NewReader("input"), Stdout: &out}, nil)
	if want := "`docker exec a sh -c 'a b'` exited with 3:\nbroken"; fmt.Sprint(err) != want || out.String() != "input" {
		t.Errorf("got %q and %v", out.String(), err)
	}
}

func TestExecEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	e := execs(t, func(stdin io.Reader, _, _ io.Writer) {
		cancel()
		_, _ = io.Copy(io.Discard, stdin)
	})
	if err := e.Exec(ctx, "a", node.Command{Args: []string{"sleep"}}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestThawKeepsToOneContainer(t *testing.T) {
	root := t.TempDir()
	want := map[string]string{
		write(t, "FROZEN\n", root, "docker", "abc123", "kubelet", "pod", "freezer.state"):    "THAWED",
		write(t, "FREEZING\n", root, "system.slice", "docker-abc123.scope", "freezer.state"): "THAWED",
		write(t, "FROZEN\n", root, "docker", "def456", "freezer.state"):                      "FROZEN\n",
	}
	thaw(root, "abc123")
	for file, state := range want {
		if got, _ := os.ReadFile(file); string(got) != state {
			t.Errorf("%s is %q, want %q", file, got, state)
		}
	}
}
