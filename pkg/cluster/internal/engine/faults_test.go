package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/tarfile"
	"github.com/kjoin/kjoin/pkg/node"
)

func TestExecReturnsItsReadersError(t *testing.T) {
	broken := errors.New("broken reader")
	e := execs(t, func(stdin io.Reader, _, _ io.Writer) { _, _ = io.Copy(io.Discard, stdin) })
	input := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken))
	if err := e.Exec(t.Context(), "a", node.Command{Args: []string{"cat"}, Stdin: input}, nil); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestInfoHasTheEnginesClockAndProduct(t *testing.T) {
	info, err := open(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"SystemTime":%q,"OperatingSystem":"Docker Desktop (containerized)"}`, time.Now().Add(-3*time.Hour).Format(time.RFC3339Nano))
	}).Info(t.Context())
	if err != nil || info.ClockSkew.Round(time.Hour) != -3*time.Hour || !info.IsDesktop() {
		t.Errorf("got %+v, %v", info, err)
	}
}

func TestBindWithAColonTakesTheLongForm(t *testing.T) {
	host := Spec{Binds: []Bind{{"/a", "/b", nil, false}, {"/a", "/c", []string{"Z", "ro"}, false}, {"/a:1", "/d", []string{"ro", "rslave"}, false}}}.hostConfig()
	long := host.Mounts[0]
	if got := fmt.Sprintln(host.Binds, long.Source, long.Target, long.ReadOnly, long.BindOptions.Propagation); got != "[/a:/b /a:/c:Z,ro] /a:1 /d true rslave\n" {
		t.Errorf("got %s", got)
	}
}

func TestBindThatMustExistCreatesNoFolder(t *testing.T) {
	host := Spec{Binds: []Bind{{Source: "/a", Target: "/b", MustExist: true}}}.hostConfig()
	if len(host.Binds) > 0 || host.Mounts[0].BindOptions.CreateMountpoint {
		t.Errorf("got %v and %+v", host.Binds, host.Mounts)
	}
}

func TestAnOverlayThatIsGoneIsNotFound(t *testing.T) {
	err := open(t, refuse(500, "Could not attach to network abc: rpc error: code = NotFound desc = network abc not found")).Start(t.Context(), "a")
	if !errors.Is(err, failure.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestFilesMoveWhereDockerCannotMountASocket(t *testing.T) {
	for _, message := range []string{
		"mount /socket_mnt/a.sock:/merged/run/a.sock, flags: 0x5000: not a directory",
		"mkdirat var/run: file exists",
		"openat dsinfo/docker.sock: no such device or address",
	} {
		commands := make(chan []string, 1)
		stored := make(chan map[string][]byte, 2)
		e := open(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case strings.HasSuffix(r.URL.Path, "/archive"):
				refuse(500, message)(w, r)
			case strings.HasSuffix(r.URL.Path, "/start"):
				_, _ = io.Copy(io.Discard, r.Body)
				connection, input, _ := http.NewResponseController(w).Hijack()
				defer connection.Close()
				fmt.Fprint(connection, "HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")
				if command := <-commands; command[0] == "tar" {
					files, _ := tarfile.Files(input)
					stored <- files
				} else {
					_, _ = stdcopy.NewStdWriter(connection, stdcopy.Stdout).Write((<-stored)[command[3][1:]])
				}
			default:
				var options container.ExecOptions
				if json.NewDecoder(r.Body).Decode(&options) == nil {
					commands <- options.Cmd
				}
				fmt.Fprint(w, `{"Id":"e"}`)
			}
		})
		files := []node.File{{Path: "/note", Data: []byte("text")}}
		archive, _ := tarfile.Pack(files)
		if err := errors.Join(e.WriteFiles(t.Context(), "a", files), e.Unpack(t.Context(), "a", archive)); err != nil {
			t.Fatalf("%s: %v", message, err)
		}
		for range 2 {
			if data, err := e.ReadFile(t.Context(), "a", "/note"); string(data) != "text" || err != nil {
				t.Errorf("%s: got %q, %v", message, data, err)
			}
		}
	}
}
