//go:build unix

package main

import (
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// kjoin returns a command that has no engine, and what it will write to standard error.
func kjoin(t *testing.T, args ...string) (*exec.Cmd, *strings.Builder) {
	command, stderr := exec.CommandContext(t.Context(), "kjoin", args...), new(strings.Builder)
	command.Dir, command.Stderr = t.TempDir(), stderr
	command.Env = []string{"DOCKER_HOST=unix://" + filepath.Join(command.Dir, "none")}
	return command, stderr
}

func wantExit(t *testing.T, command *exec.Cmd, code int) {
	t.Helper()
	if err := command.Wait(); command.ProcessState.ExitCode() != code {
		t.Errorf("it ended with %v, want exit code %d", err, code)
	}
}

func TestSignalInterrupts(t *testing.T) {
	// Under nohup, kjoin would inherit an ignored SIGHUP. It inherits no handler.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			silent, err := net.Listen("tcp", "127.0.0.1:0")
			must(t, err)
			defer silent.Close()
			command, stderr := kjoin(t, "create", "cluster")
			command.Env = []string{"DOCKER_HOST=tcp://" + silent.Addr().String()}
			must(t, command.Start())
			connection, err := silent.Accept()
			must(t, err)
			defer connection.Close()

			must(t, command.Process.Signal(signal))
			wantExit(t, command, 130)
			if got := stderr.String(); got != "error: interrupted\n" {
				t.Errorf("it printed %q", got)
			}
		})
	}
}

// blocked starts a command that has more to print than a pipe holds.
func blocked(t *testing.T) (*exec.Cmd, io.Closer, *strings.Builder) {
	command, stderr := kjoin(t, "create", "cluster", "--dry-run", "--workers", "199", "--name", strings.Repeat("a", 40))
	stdout, err := command.StdoutPipe()
	must(t, err)
	must(t, command.Start())
	_, err = stdout.Read(make([]byte, 1))
	must(t, err)
	return command, stdout, stderr
}

func TestSecondSignalExitsAtOnce(t *testing.T) {
	command, _, _ := blocked(t)
	// Two of one kind could arrive as one.
	must(t, command.Process.Signal(os.Interrupt))
	must(t, command.Process.Signal(syscall.SIGTERM))
	wantExit(t, command, 130)
}

func TestEchoIsNoSecondSignal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		signals, began := make(chan os.Signal, 1), time.Now()
		signals <- os.Interrupt
		time.AfterFunc(time.Second, func() { signals <- os.Interrupt })
		waitForSecondSignal(signals, os.Interrupt)
		if waited := time.Since(began); waited != time.Second {
			t.Errorf("it took the signal at %s for the second", waited)
		}
	})
}

func TestClosedOutputIsSilent(t *testing.T) {
	command, stdout, stderr := blocked(t)
	must(t, stdout.Close())
	wantExit(t, command, 1)
	if stderr.Len() > 0 {
		t.Errorf("it printed %q", stderr)
	}
}
