//go:build linux

package node_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/kjoin/kjoin/images/node"
)

const (
	programs = "usr/local/lib/kjoin/"
	// patience only ends a test that has failed.
	patience = 30 * time.Second
)

// realTools are the only programs of the host that a script finds.
var realTools = strings.Fields("base64 bash cat chmod cp curl cut dd flock grep head install jq mkdir mv rm tar tr xargs")

// absolutePath matches the paths that a sandbox moves into its folder. A file in dev/tcp is then an open port.
var absolutePath = regexp.MustCompile(`\B/(dev/tcp|dev/udp|etc|home|lib|mnt|opt|proc|root|run|sys|tmp|usr|var)/`)

// standInScript hands its call to the test, and answers as the test says.
const standInScript = `#!/bin/bash
input=''
[[ $0 != *-restore && " $* " != *' - '* ]] || IFS= read -r -d '' input
exec 3<>/dev/tcp/127.0.0.1/$STAND_IN_PORT
printf '%s\0' $(($# + 2)) "$input" "${0##*/}" "$@" >&3
read -r status <&3
IFS= read -r -d '' output <&3
printf %s "$output"
exit "$status"
`

// A call is one run of a stand-in.
type call struct {
	args  []string
	input string
}

type handler func(call) (output string, status int)

func prints(output string) handler { return func(call) (string, int) { return output, 0 } }

func succeeds(call) (string, int) { return "", 0 }

func fails(call) (string, int) { return "", 1 }

// A sandbox is a temporary folder that the node's scripts take for their root.
// Its journal lists their calls of stand-ins and their requests, in order.
type sandbox struct {
	t    *testing.T
	root string
	env  []string
	// next is the first entry of the journal that await has not passed.
	next int

	mu       sync.Mutex
	handlers map[string]handler
	journal  []string
	grown    chan struct{}
}

// newSandbox installs scripts of node.Files, and makes the test parallel.
func newSandbox(t *testing.T, scripts ...string) *sandbox {
	t.Parallel()
	s := &sandbox{t: t, root: t.TempDir(), handlers: map[string]handler{}, grown: make(chan struct{}, 1)}
	t.Cleanup(func() {
		if t.Failed() {
			entries := s.entries()
			t.Logf("the end of the journal:\n%s", strings.Join(entries[max(len(entries)-200, 0):], "\n"))
		}
	})
	s.env = []string{"PATH=" + s.path("bin"), "HOME=" + s.root, "STAND_IN_PORT=" + s.serveStandIns()}
	must(t, os.MkdirAll(s.path("run/kjoin"), 0o755))
	must(t, os.Mkdir(s.path("bin"), 0o755))
	for _, name := range realTools {
		must(t, os.Symlink(findTool(t, name), s.path("bin/"+name)))
	}
	for _, name := range scripts {
		s.write(programs+path.Base(name), relocated(t, name))
	}
	// Every pause is short, so that a retry does not take a second.
	s.write(programs+"api", relocated(t, "files/api")+"pause() { read -r -t 0.02 <&$never || true; }\n")
	return s
}

func findTool(t *testing.T, name string) string {
	t.Helper()
	found, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("the node's scripts need %s; install it, or run hack/ci/setup: %v", name, err)
	}
	return found
}

func relocated(t *testing.T, name string) string {
	text, err := node.Files.ReadFile(name)
	must(t, err)
	return absolutePath.ReplaceAllString(string(text), ".$0")
}

func (s *sandbox) path(name string) string { return filepath.Join(s.root, name) }

// write replaces a file with an executable one.
func (s *sandbox) write(name, text string) {
	s.t.Helper()
	// A fork would keep the file open for writing, and nothing could run it: https://go.dev/issue/22315
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	must(s.t, os.WriteFile(s.path("new"), []byte(text), 0o755))
	must(s.t, os.Rename(s.path("new"), s.path(name)))
}

func (s *sandbox) read(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(s.path(name))
	must(s.t, err)
	return string(text)
}

func (s *sandbox) exists(name string) bool {
	_, err := os.Stat(s.path(name))
	return err == nil
}

func (s *sandbox) setenv(pairs ...string) { s.env = append(s.env, pairs...) }

// standIn has a handler answer for a program, from now on. A name without a slash is on PATH.
func (s *sandbox) standIn(name string, answer handler) {
	s.mu.Lock()
	s.handlers[path.Base(name)] = answer
	s.mu.Unlock()
	if !strings.Contains(name, "/") {
		name = "bin/" + name
	}
	s.write(name, standInScript)
}

func (s *sandbox) serveStandIns() (port string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(s.t, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { s.answer(connection) })
		}
	})
	s.t.Cleanup(func() {
		listener.Close()
		serving.Wait()
	})
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func (s *sandbox) answer(connection net.Conn) {
	defer connection.Close()
	reader := bufio.NewReader(connection)
	var count int
	if _, err := fmt.Fscanf(reader, "%d\x00", &count); err != nil {
		return
	}
	fields := make([]string, count)
	for i := range fields {
		field, err := reader.ReadString(0)
		if err != nil {
			return
		}
		fields[i] = strings.TrimSuffix(field, "\x00")
	}
	input, command := fields[0], fields[1:]
	s.mu.Lock()
	handle := s.handlers[command[0]]
	s.mu.Unlock()
	output, status := handle(call{args: command[1:], input: input})
	s.record(strings.TrimSpace(strings.Join(command, " ") + "\n" + input))
	fmt.Fprintf(connection, "%d\n%s", status, output)
}

func (s *sandbox) record(entry string) {
	s.mu.Lock()
	s.journal = append(s.journal, entry)
	s.mu.Unlock()
	select {
	case s.grown <- struct{}{}:
	default:
	}
}

func (s *sandbox) entries() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.journal)
}

// await waits for an entry that contains the text, and that comes after the last one awaited.
func (s *sandbox) await(text string) {
	s.t.Helper()
	deadline := time.After(patience)
	for {
		for _, entry := range s.entries()[s.next:] {
			s.next++
			if strings.Contains(entry, text) {
				return
			}
		}
		select {
		case <-s.grown:
		case <-deadline:
			s.t.Fatalf("the journal gained no entry with %q", text)
		}
	}
}

// awaitRound waits until a loop that makes this entry has gone all the way round, starting from now.
func (s *sandbox) awaitRound(text string) {
	s.t.Helper()
	s.next = len(s.entries())
	s.await(text)
	s.await(text)
}

// wantEntries checks all the entries so far that contain the text.
func (s *sandbox) wantEntries(text string, want ...string) {
	s.t.Helper()
	var got []string
	for _, entry := range s.entries() {
		if strings.Contains(entry, text) {
			got = append(got, entry)
		}
	}
	equal(s.t, "the entries with "+text, want, got)
}

// A process is a script that was started. Its result is set when done is closed.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	done   chan struct{}
	output bytes.Buffer
}

func (s *sandbox) start(name string, args ...string) *process {
	return s.startWithInput("", name, args...)
}

// startWithInput starts a script. As under systemd, its children end with it, and it ends with the test.
func (s *sandbox) startWithInput(input, name string, args ...string) *process {
	cmd := exec.CommandContext(s.t.Context(), "./"+programs+name, args...)
	p := &process{t: s.t, cmd: cmd, done: make(chan struct{})}
	var complaints bytes.Buffer
	cmd.Dir, cmd.Env = s.root, s.env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &p.output, &complaints
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	must(s.t, cmd.Start())
	go func() {
		defer close(p.done)
		// The script is reaped last, so that no other process can have its group's number.
		awaitExit(cmd.Process.Pid)
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	}()
	s.t.Cleanup(func() {
		<-p.done
		// Bash starts its own errors so, as for a missing program or an unset variable.
		if strings.Contains(complaints.String(), ": line ") || s.t.Failed() {
			s.t.Errorf("the standard error of %s:\n%s", name, &complaints)
		}
	})
	return p
}

// awaitExit waits for a child's end without reaping it.
func awaitExit(pid int) {
	for {
		err := unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil)
		if !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

func (p *process) wait() {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		p.t.Fatalf("%s does not end", p.cmd)
	}
}

// wantExit waits for the script's end, and returns what it printed. The status after a signal is -1.
func (p *process) wantExit(status int) string {
	p.t.Helper()
	p.wait()
	equal(p.t, "the exit status", status, p.cmd.ProcessState.ExitCode())
	return p.output.String()
}

// run runs a script that must succeed, and returns what it printed.
func (s *sandbox) run(name string, args ...string) string {
	s.t.Helper()
	return s.start(name, args...).wantExit(0)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
