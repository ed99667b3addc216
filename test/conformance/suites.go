package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kjoin/kjoin/test/internal/interrupt"
)

// suite is the tests that one of Ginkgo's label filters selects.
type suite struct {
	name, labels string
	serial       bool
}

var allSuites = []suite{
	{name: "parallel", labels: "Conformance && !Serial"},
	{name: "serial", labels: "Conformance && Serial", serial: true},
	// SCTP is a kernel module, which a cluster cannot count on.
	{name: "networkpolicy", labels: "Feature: consistsOf NetworkPolicy"},
	{name: "loadbalancer", labels: "Feature: consistsOf LoadBalancer"},
}

func suiteNames() string {
	var names []string
	for _, s := range allSuites {
		names = append(names, s.name)
	}
	return strings.Join(names, ",")
}

func parseSuites(text string) (suites []suite, err error) {
	for name := range strings.SplitSeq(text, ",") {
		at := slices.IndexFunc(allSuites, func(s suite) bool { return s.name == name })
		if at < 0 {
			return nil, fmt.Errorf("%q is none of %s", name, suiteNames())
		}
		suites = append(suites, allSuites[at])
	}
	return suites, nil
}

// runner runs tests on one cluster.
type runner struct {
	options
	tools   tools
	results results
	env     []string
}

func (r runner) kubeconfig() string { return filepath.Join(r.dir, "kubeconfig") }

// runSuites runs the chosen tests, and prints their counts.
func (r runner) runSuites(ctx context.Context) error {
	end := time.Now().Add(r.limit)
	var counts []count
	for _, s := range r.suites {
		names, err := r.list(ctx, s)
		if err != nil {
			return err
		}
		todo := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return r.results.Tests[name].State == passed || r.excuse(name) != "" })
		if left := time.Until(end); len(todo) > 0 && left > 0 && ctx.Err() == nil {
			log.Printf("running %d of the %d tests of the suite %s", len(todo), len(names), s.name)
			if err := r.run(ctx, s, todo, left); err != nil {
				return err
			}
		}
		counts = append(counts, r.results.count(s.name, names, r.excuse))
	}
	return report(os.Stdout, counts)
}

// needsACloud gives, by a part of its name, each LoadBalancer test that is about a cloud's load balancers only.
var needsACloud = map[string]string{
	"should handle load balancer cleanup finalizer for service": "kjoin makes nothing outside the cluster for a Service, so it sets no finalizer",
	"should work for type=LoadBalancer":                         "it takes any client in the nodes' /16 for a node, and the host has its address there",
}

// excuse says why a test is not run, if it is not.
func (r runner) excuse(name string) string {
	for part, reason := range needsOfficialImage {
		if r.substitutes && strings.Contains(name, part) {
			return "needs an official image: " + reason
		}
	}
	for part, reason := range needsACloud {
		if strings.Contains(name, part) {
			return "does not apply: " + reason
		}
	}
	return ""
}

// list returns the names of a suite's tests that the focus selects.
func (r runner) list(ctx context.Context, s suite) (names []string, err error) {
	specs, err := r.ginkgo(ctx, s.name+"-list", "--dry-run", "--label-filter", s.labels)
	for _, spec := range specs {
		name := spec.name()
		if spec.State == passed && (r.focus == nil || r.focus.MatchString(name)) && (r.skip == nil || !r.skip.MatchString(name)) {
			names = append(names, name)
		}
	}
	return names, err
}

func (r runner) run(ctx context.Context, s suite, names []string, limit time.Duration) error {
	args := []string{"--label-filter", s.labels, "--timeout", limit.String(), "--silence-skips"}
	if !s.serial {
		args = append(args, "--procs", strconv.Itoa(min(r.processes, len(names))))
	}
	for _, name := range names {
		args = append(args, "--focus", regexp.QuoteMeta(name)+"$")
	}
	specs, err := r.ginkgo(ctx, s.name+time.Now().Format("-150405"), args...)
	if err != nil {
		return err
	}
	r.results.add(specs, names)
	return r.results.save(r.dir)
}

// ginkgo runs e2e.test, with its output in a log of that name. A test that fails is no error.
func (r runner) ginkgo(ctx context.Context, name string, args ...string) ([]spec, error) {
	logFile, err := os.Create(filepath.Join(r.dir, name+".log"))
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	reportFile := filepath.Join(r.dir, name+".json")
	defer os.Remove(reportFile)
	command := exec.CommandContext(ctx, r.tools.program("ginkgo"), slices.Concat(args, []string{
		"--no-color", "--output-dir", r.dir, "--json-report", filepath.Base(reportFile), r.tools.program("e2e.test"), "--",
		"--provider", "skeleton", "--kubeconfig", r.kubeconfig(), "--kubectl-path", r.tools.program("kubectl"), "--disable-log-dump",
		// Only Ginkgo's first process would count the workers itself, and a test in another would skip.
		"--num-nodes", "2",
	})...)
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), r.env...), logFile, logFile
	interrupt.OnCancel(command)
	runErr := command.Run()
	specs, err := readReport(reportFile)
	if err != nil {
		return nil, fmt.Errorf("%w\nsee %s", errors.Join(runErr, err), logFile.Name())
	}
	return specs, nil
}
