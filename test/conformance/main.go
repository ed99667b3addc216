// Command conformance runs Kubernetes' own end-to-end tests on a kjoin cluster: every
// [Conformance] test, and then those of NetworkPolicy and of LoadBalancer Services.
// CONTRIBUTING.md describes it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/kjoin/kjoin/internal/signals"
	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/config"
)

type options struct {
	name, version, dir string
	suites             []suite
	focus, skip        *regexp.Regexp
	processes          int
	limit              time.Duration
	resume, keep       bool
	substitutes        bool
}

func main() {
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), signals.Interrupts()...)
	err := run(ctx, parseFlags())
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func parseFlags() options {
	o := options{suites: allSuites}
	pattern := func(into **regexp.Regexp) func(string) error {
		return func(text string) (err error) { *into, err = regexp.Compile(text); return err }
	}
	flag.StringVar(&o.name, "name", "conformance", "the cluster; if it exists, it is used as it is and kept")
	flag.StringVar(&o.version, "kubernetes-version", "1.37", "the `version` of a new cluster")
	flag.BoolVar(&o.keep, "keep", false, "keep a new cluster")
	flag.Func("suites", "the `suites` to run (default "+suiteNames()+")", func(text string) (err error) { o.suites, err = parseSuites(text); return err })
	flag.Func("focus", "run only the tests whose names match this `regexp`", pattern(&o.focus))
	flag.Func("skip", "leave out the tests whose names match this `regexp`", pattern(&o.skip))
	flag.IntVar(&o.processes, "procs", 8, "how many tests run at once, except in the serial suite")
	flag.DurationVar(&o.limit, "timeout", 6*time.Hour, "stop the tests after this long")
	flag.BoolVar(&o.resume, "resume", false, "keep the results in -dir, and run only the tests that have not passed")
	flag.StringVar(&o.dir, "dir", "conformance-logs", "the `folder` for results and logs")
	flag.BoolVar(&o.substitutes, "substitutes", strings.EqualFold(os.Getenv("KJOIN_IMAGE_SOURCE"), "packages"),
		"use test images made from packages, not the official ones; the default follows KJOIN_IMAGE_SOURCE")
	flag.Parse()
	if flag.NArg() > 0 || o.processes < 1 {
		flag.Usage()
		os.Exit(2)
	}
	return o
}

func run(ctx context.Context, o options) (err error) {
	if o.dir, err = filepath.Abs(o.dir); err != nil {
		return err
	}
	if err := os.MkdirAll(o.dir, 0o755); err != nil {
		return err
	}
	provider, err := cluster.Connect(ctx, cluster.Options{OnEvent: func(e cluster.Event) {
		if e.Message != "" {
			log.Print(e.Message)
		}
	}})
	if err != nil {
		return err
	}
	defer provider.Close()

	target, err := provider.Get(ctx, o.name)
	if errors.Is(err, cluster.ErrNotFound) {
		log.Printf("creating the cluster %s", o.name)
		target, err = provider.Create(ctx, o.newCluster(), cluster.CreateOptions{NoKubeconfig: true, LogDir: filepath.Join(o.dir, "cluster")})
		if err == nil && !o.keep {
			defer func() {
				_, deleteErr := provider.Delete(context.WithoutCancel(ctx), o.name, cluster.DeleteOptions{NoKubeconfig: true})
				err = errors.Join(err, deleteErr)
			}()
		}
	}
	if err != nil {
		return err
	}
	r, err := prepare(ctx, o, target)
	if err != nil {
		return err
	}
	defer os.Remove(r.kubeconfig())
	if err = r.runSuites(ctx); errors.Is(err, errFailed) {
		err = errors.Join(err, target.ExportLogs(ctx, filepath.Join(o.dir, "cluster")))
	}
	return err
}

// newCluster has the two schedulable nodes that the conformance tests need.
func (o options) newCluster() *config.Cluster {
	cfg := &config.Cluster{
		Name: o.name, KubernetesVersion: o.version,
		Nodes: []config.Node{{Role: config.ControlPlane}, {Role: config.Worker}, {Role: config.Worker}},
	}
	if o.substitutes {
		cfg.LocalRegistry = &config.LocalRegistry{}
	}
	return cfg
}

// prepare gets the programs and the images for a cluster's version.
func prepare(ctx context.Context, o options, target *cluster.Cluster) (runner, error) {
	info, err := target.Info(ctx)
	if err != nil {
		return runner{}, err
	}
	if o.substitutes && info.Registry == nil {
		return runner{}, fmt.Errorf("the cluster %s has no local registry to hold the test images; create it with --registry", o.name)
	}
	kubeconfig, err := target.Kubeconfig(ctx, cluster.KubeconfigOptions{})
	if err != nil {
		return runner{}, err
	}
	r := runner{options: o}
	if r.results, err = openResults(o, info.Version); err != nil {
		return r, err
	}
	if r.tools, err = buildTools(ctx, info.Version); err != nil {
		return r, err
	}
	if o.substitutes {
		if r.env, err = pushSubstitutes(ctx, r.tools, fmt.Sprintf("localhost:%d", info.Registry.HostPort), o.dir); err != nil {
			return r, err
		}
	}
	return r, os.WriteFile(r.kubeconfig(), kubeconfig, 0o600)
}
