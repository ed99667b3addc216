package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

// read returns the text of the checkout's files that match a pattern.
func read(t *testing.T, pattern string) (text string) {
	t.Helper()
	paths, err := filepath.Glob("../../" + pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no file matches %s: %v", pattern, err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		text += string(data)
	}
	return text
}

// captures returns what the pattern's group has matched. There must be a match.
func captures(t *testing.T, pattern, text string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return found
}

func TestTheWorkflowRunsEachSuiteOnce(t *testing.T) {
	var workflow struct {
		Jobs map[string]struct {
			Strategy struct{ Matrix struct{ Suites []string } }
		}
	}
	if err := yaml.Unmarshal([]byte(read(t, ".github/workflows/all.yml")), &workflow); err != nil {
		t.Fatal(err)
	}
	got := strings.Split(strings.Join(workflow.Jobs["all"].Strategy.Matrix.Suites, ","), ",")
	slices.Sort(got)
	if diff := cmp.Diff(slices.Sorted(slices.Values(namesOf(allSuites))), got); diff != "" {
		t.Errorf("the workflow's suites (-want +got):\n%s", diff)
	}
}

func TestEachTestTargetIsASuite(t *testing.T) {
	targets := captures(t, `(?m)^([a-z0-9-]+):`, read(t, "Makefile"))
	run := []string{"test-all"}
	for _, s := range allSuites {
		target := strings.Fields(s.script)[1]
		run = append(run, target)
		if !slices.Contains(targets, target) {
			t.Errorf("the Makefile lacks %s, which the suite %s runs", target, s.name)
		}
	}
	for _, target := range targets {
		if strings.HasPrefix(target, "test-") && !slices.Contains(run, target) {
			t.Errorf("no suite runs make %s", target)
		}
	}
}

// Go passes a run whose pattern matches no test.
func TestScenariosThatAreSelectedByNameExist(t *testing.T) {
	var tests []string
	for _, folder := range []string{"test/e2e", "test/podman", "pkg/cluster/internal/engine/enginetest"} {
		tests = append(tests, captures(t, `(?m)^func Test(\w+)\(`, read(t, folder+"/*_test.go"))...)
	}
	for file, pattern := range map[string]string{
		"Makefile":               `K0S_TESTS := (.*)`,
		"hack/podman/run":        `scenarios='(.*)'`,
		"hack/cgroupv2/parts.sh": `tests='\^Test(\w+)`,
	} {
		for name := range strings.SplitSeq(strings.Join(captures(t, pattern, read(t, file)), "|"), "|") {
			if !slices.ContainsFunc(tests, regexp.MustCompile("^"+name+"$").MatchString) {
				t.Errorf("%s selects Test%s, which does not exist", file, name)
			}
		}
	}
}
