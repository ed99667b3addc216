// Package kjointest gives a Go test a real Kubernetes cluster in one line:
//
//	cluster := kjointest.New(t, kjointest.Options{Workers: 2})
//
// The cluster has a name of its own and is deleted when the test ends. Its logs
// are saved if the test fails. The user's kubeconfig is never read or written.
// Without a Docker engine the test fails; it does not skip.
//
// To have one cluster for many tests, see [Share]. To keep one between runs,
// see [Options.Reuse]. To skip the set-up of each, see [Options.Snapshot].
package kjointest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kjoin/kjoin/pkg/cluster"
)

// cleanupTimeout applies separately to saving the logs and to deleting the cluster.
const cleanupTimeout = 2 * time.Minute

// tempPrefix starts the name of each kubeconfig's folder.
const tempPrefix = "kjointest-"

// Cluster is a usable cluster, with every method of [cluster.Cluster].
type Cluster struct {
	*cluster.Cluster
	// REST is the administrator's client config. Adding a second control plane
	// changes the API server's address, so call RESTConfig again after that.
	REST *rest.Config
	// KubeconfigPath is a temporary file with the same settings, for programs such as kubectl.
	KubeconfigPath string

	provider *cluster.Provider
	progress *progress
	mark     mark
	logDir   string
	keep     bool
	// snapshot is the one that a shared cluster is reset to, if it is reset.
	snapshot string
}

// New creates a cluster that lasts until the test and its subtests have ended.
func New(t testing.TB, options Options) *Cluster {
	t.Helper()
	c, err := open(t, t.Name(), options)
	if err != nil {
		t.Fatalf("kjointest: %v", err)
	}
	t.Cleanup(func() {
		c.saveLogsIfFailed(t, c.logDir)
		if err := c.close(); err != nil {
			t.Errorf("kjointest: %v", err)
		}
	})
	return c
}

// open creates a cluster, or connects to a reused one. A new cluster's name starts with prefix.
func open(t testing.TB, prefix string, options Options) (_ *Cluster, err error) {
	cfg, err := options.config(prefix)
	if err != nil {
		return nil, err
	}
	ctx := t.Context()
	folder, err := os.MkdirTemp("", tempPrefix) //nolint:usetesting // a shared cluster outlives the test that opens it
	if err != nil {
		return nil, err
	}
	c := &Cluster{KubeconfigPath: filepath.Join(folder, "kubeconfig"), logDir: options.logDir(cfg.Name), keep: options.Reuse != ""}
	defer func() {
		if err != nil {
			err = errors.Join(withDetails(err), c.close())
		}
	}()
	c.progress = newProgress()
	c.progress.follow(t)
	if options.Provider.OnEvent == nil {
		options.Provider.OnEvent = c.progress.report
	}
	if c.provider, err = cluster.Connect(ctx, options.Provider); err != nil {
		return nil, err
	}
	marks := marksFolder()
	remove := func(name string) (bool, error) { return c.deleteWithSnapshot(ctx, name) }
	if err := deleteAbandoned(marks, remove); err != nil {
		t.Logf("kjointest: warning: delete the clusters of interrupted tests: %v", err)
	}
	if !c.keep {
		c.mark = newMark(marks, cfg.Name, folder)
	} else if err := c.startIfStopped(ctx, cfg.Name, options.Wait); err != nil {
		return nil, err
	}
	how := cluster.CreateOptions{Wait: options.Wait, Kubeconfig: c.KubeconfigPath, LogDir: c.logDir, IfAbsent: c.keep}
	if options.Snapshot != "" {
		c.Cluster, err = c.provider.CreateFromSnapshot(ctx, options.Snapshot, cluster.CloneOptions{Name: cfg.Name, CreateOptions: how})
	} else {
		c.Cluster, err = c.provider.Create(ctx, cfg, how)
	}
	if err != nil {
		return nil, err
	}
	if c.REST, err = c.RESTConfig(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

// startIfStopped starts a reused cluster that was stopped since the last run.
func (c *Cluster) startIfStopped(ctx context.Context, name string, wait time.Duration) error {
	found, err := c.provider.Get(ctx, name)
	if errors.Is(err, cluster.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	info, err := found.Info(ctx)
	if err != nil || info.State == cluster.Running {
		return err
	}
	return found.Start(ctx, cluster.StartOptions{Wait: wait, NoKubeconfig: true})
}

// withDetails appends the fix and the log folder to err, as the command line prints them.
func withDetails(err error) error {
	details, ok := errors.AsType[*cluster.Error](err)
	if ok && details.Fix != "" {
		err = fmt.Errorf("%w\n  fix: %s", err, details.Fix)
	}
	if ok && details.Logs != "" {
		err = fmt.Errorf("%w\n  logs: %s", err, details.Logs)
	}
	return err
}

func (c *Cluster) saveLogsIfFailed(t testing.TB, dir string) {
	if !t.Failed() {
		return
	}
	// The test's own context has ended by now.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), cleanupTimeout)
	defer cancel()
	if err := c.ExportLogs(ctx, dir); err != nil {
		t.Logf("kjointest: save the logs of the cluster %s: %v", c.Name(), err)
		return
	}
	t.Logf("kjointest: the logs of the cluster %s are in %s", c.Name(), dir)
}

// close releases what open created, even if open failed partway.
func (c *Cluster) close() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	if c.Cluster != nil && !c.keep {
		_, err = c.provider.Delete(ctx, c.Name(), cluster.DeleteOptions{NoKubeconfig: true})
	}
	if c.snapshot != "" {
		_, deleteErr := c.provider.DeleteSnapshot(ctx, c.snapshot)
		err = errors.Join(err, deleteErr)
	}
	if err == nil {
		c.mark.remove()
	}
	if c.provider != nil {
		err = errors.Join(err, c.provider.Close())
	}
	return errors.Join(err, os.RemoveAll(filepath.Dir(c.KubeconfigPath)))
}
