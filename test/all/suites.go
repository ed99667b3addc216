package main

import (
	"fmt"
	"slices"
	"strings"
)

// suite is one row of the table.
type suite struct {
	name string
	// script runs it, in sh and at the top of the checkout.
	script string
	needs  []need
	// variables are those that change what it tests, beside the ones that start with KJOIN_.
	variables []string
}

// need is something that a machine must have for a suite.
type need struct {
	// check is a script for sh that succeeds if the machine has it.
	check string
	// lack is the reason for the skip.
	lack string
}

const isRootOnDebian = `[ "$(id -u)" = 0 ] && [ -f /etc/debian_version ]`

var (
	conda  = need{"command -v micromamba || command -v mamba || command -v conda", "needs micromamba, mamba or conda"}
	docker = need{"hack/ci/engine answers || { " + isRootOnDebian + "; }", "needs Docker, or root on Debian to install it"}
	// furtherEngines are started from the binaries that hack/ci/setup installs where no engine answers.
	furtherEngines = need{
		isRootOnDebian + " && unshare --net true && { [ -d /opt/kjoin-engine ] || ! hack/ci/engine answers; }",
		"needs root on Debian, network namespaces and the Docker of hack/ci/setup",
	}
	amd64      = need{`[ "$(uname -m)" = x86_64 ]`, "needs amd64"}
	compiler   = need{`command -v "$(go env CC)"`, "needs a C compiler for the race detector"}
	curlAndJq  = need{`[ "$(uname)" != Linux ] || { command -v curl && command -v jq; }`, "needs curl and jq"}
	micromamba = need{"command -v micromamba", "needs micromamba"}
	k0s        = need{`[ -n "$K0S" ]`, "needs K0S=FILE, a k0s binary"}
	kind       = need{`[ -n "$KIND" ] || command -v kind`, "needs stock kind, on PATH or in KIND"}
	kindImage  = need{`[ -n "$KIND_IMAGE" ]`, "needs KIND_IMAGE=IMAGE, a node image that kind can run"}
)

// allSuites has the quick ones first. The workflow .github/workflows/all.yml names each of them.
var allSuites = []suite{
	{"lint", "make lint", []need{conda}, nil},
	{"apidiff", "make apidiff", nil, nil},
	{"unit", "make test-unit UNITFLAGS=-race", []need{compiler, curlAndJq}, nil},
	{"fuzz", "make fuzz", nil, []string{"FUZZTIME"}},
	{"cross", "make cross", nil, nil},
	{"library", "make test-library", []need{docker}, nil},
	{"e2e", "make test-e2e", []need{docker}, []string{"E2EFLAGS"}},
	{"slow", "make test-slow", []need{docker}, []string{"E2EFLAGS"}},
	{"clients", "make test-clients", []need{docker, micromamba}, []string{"E2EFLAGS"}},
	{"podman", "make test-podman", []need{furtherEngines, conda}, []string{"E2EFLAGS"}},
	{"engines", "make test-engines", []need{furtherEngines, conda}, []string{"E2EFLAGS"}},
	{"k0s", "make test-k0s", []need{docker, k0s}, []string{"E2EFLAGS", "K0S"}},
	{"parity", "make test-parity", []need{docker, kind, kindImage}, []string{"E2EFLAGS", "KIND", "KIND_IMAGE", "OBSERVATIONS"}},
	{"versions", "make test-versions", []need{docker}, []string{"E2EFLAGS"}},
	{"conformance", "make test-conformance", []need{docker}, []string{"CONFORMANCEFLAGS"}},
	{"cgroupv2", "make test-cgroupv2", []need{furtherEngines, amd64}, []string{"PARTS", "IMAGE", "KJOIN"}},
}

func namesOf(suites []suite) (names []string) {
	for _, s := range suites {
		names = append(names, s.name)
	}
	return names
}

// named returns the suites of a list such as "lint,unit". An empty list means all.
func named(suites []suite, list string) ([]suite, error) {
	if list == "" {
		return suites, nil
	}
	known, wanted := namesOf(suites), strings.Split(list, ",")
	for _, name := range wanted {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no suite %q; choose from %s", name, strings.Join(known, ","))
		}
	}
	return slices.DeleteFunc(slices.Clone(suites), func(s suite) bool { return !slices.Contains(wanted, s.name) }), nil
}

// shardOf deals the suites out in turn, and returns the share of a shard such as "2/4".
func shardOf(suites []suite, shard string) (share []suite, err error) {
	var index, count int
	_, err = fmt.Sscanf(shard+"\n", "%d/%d\n", &index, &count)
	if err != nil || index < 1 || index > count {
		return nil, fmt.Errorf("the shard %q is not of the form 2/4, which is the second of four", shard)
	}
	for i := index - 1; i < len(suites); i += count {
		share = append(share, suites[i])
	}
	return share, nil
}
