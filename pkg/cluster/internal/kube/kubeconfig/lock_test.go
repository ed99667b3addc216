package kubeconfig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

const writerVariable = "KUBECONFIG_TEST_WRITER"

// TestMain lets the test binary stand in for another kjoin process.
func TestMain(m *testing.M) {
	name := os.Getenv(writerVariable)
	if name == "" {
		os.Exit(m.Run())
	}
	if _, err := Write(context.Background(), os.Args[1], entry(name)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func writeInProcess(ctx context.Context, path, name string) error {
	_, err := Write(ctx, path, entry(name))
	return err
}

func writeInChild(ctx context.Context, path, name string) error {
	child := exec.CommandContext(ctx, os.Args[0], path)
	child.Env = append(os.Environ(), writerVariable+"="+name)
	child.Stderr = os.Stderr
	return child.Run()
}

// twentyWriters spreads the writers over paths, which all name one file.
func twentyWriters(t *testing.T, writer func(ctx context.Context, path, name string) error, paths ...string) {
	t.Helper()
	var group errgroup.Group
	for i := range 20 {
		group.Go(func() error { return writer(t.Context(), paths[i%len(paths)], fmt.Sprint("c", i)) })
	}
	must(t, group.Wait())
	config := merged(t, paths[0])
	equal(t, []int{21, 21, 21}, []int{len(config.Clusters), len(config.AuthInfos), len(config.Contexts)})
	equal(t, []string{"config"}, listing(t, filepath.Dir(paths[0])))
}

func TestTwentyGoroutines(t *testing.T) { twentyWriters(t, writeInProcess, newFile(t, usersFile)) }

func TestTwentyProcesses(t *testing.T) { twentyWriters(t, writeInChild, newFile(t, usersFile)) }

func TestLock(t *testing.T) {
	run := func(name string, test func(t *testing.T, path string)) {
		t.Run(name, func(t *testing.T) {
			path := newFile(t, usersFile)
			must(t, os.WriteFile(path+".lock", nil, 0o600))
			synctest.Test(t, func(t *testing.T) { test(t, path) })
		})
	}
	run("that never clears is named and kept", func(t *testing.T, path string) {
		for _, err := range []error{Check(path), writeInProcess(t.Context(), path, "demo"), Remove(t.Context(), path, "prod")} {
			wantFailure(t, path+".lock", err)
			equal(t, true, errors.Is(err, failure.ErrBusy))
		}
		must(t, Remove(t.Context(), path, "absent"))
		equal(t, usersFile, content(t, path))
		equal(t, false, missing(path+".lock"))
	})
	run("that clears is waited for", func(t *testing.T, path string) {
		time.AfterFunc(time.Second, func() { _ = os.Remove(path + ".lock") })
		write(t, path, entry("demo"))
		equal(t, entry("demo"), current(t, path))
	})
	run("gives way to the context", func(t *testing.T, path string) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		equal(t, true, errors.Is(writeInProcess(ctx, path, "demo"), context.DeadlineExceeded))
	})
}
