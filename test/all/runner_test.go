//go:build unix

package main

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// standIn is a suite that notes each of its runs in the file ran.
func standIn(name, script string, needs ...need) suite {
	return suite{name: name, script: "echo " + name + " >>ran; " + script, needs: needs, variables: []string{"ONLY_" + name}}
}

// inCheckout moves the test to a new checkout, whose source is the file source.
func inCheckout(t *testing.T) {
	t.Chdir(t.TempDir())
	shell(t, `git init --quiet; printf '%s\n' ran mended '*-logs/' >.gitignore; echo one >source; git add source`)
}

func shell(t *testing.T, script string) {
	t.Helper()
	if output, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

// screen takes the output. It calls interrupt when a suite prints the line "waiting".
type screen struct {
	text      strings.Builder
	interrupt func()
}

func (s *screen) Write(data []byte) (int, error) {
	if strings.HasPrefix(string(data), "waiting\n") {
		s.interrupt()
	}
	return s.text.Write(data)
}

// expect checks a run's exit code and which suites ran, and returns the output.
func expect(t *testing.T, suites []suite, args string, wantCode int, wantRan string) string {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	shell(t, ": >ran")
	output := screen{interrupt: cancel}
	code := run(ctx, suites, strings.Fields(args), &output, &output)
	ran, err := os.ReadFile("ran")
	if got := strings.Join(strings.Fields(string(ran)), " "); err != nil || code != wantCode || got != wantRan {
		t.Fatalf("%q ran %q and exited with %d; want %q and %d (%v)\n%s", args, got, code, wantRan, wantCode, err, &output.text)
	}
	return output.text.String()
}

// expectTable checks the rows that the output ends with, apart from their times.
func expectTable(t *testing.T, output string, want ...string) {
	t.Helper()
	_, table, _ := strings.Cut(output, "\nSUITE ")
	var rows []string
	for _, line := range strings.Split(strings.TrimSpace(table), "\n")[1:] {
		cells := strings.Fields(strings.Replace(line, string(notRun), "not-run", 1))
		rows = append(rows, strings.Join(append(cells[:2], cells[3:]...), " "))
	}
	if diff := cmp.Diff(want, rows); diff != "" {
		t.Errorf("the table (-want +got):\n%s", diff)
	}
}

const earlier = " passed earlier, on the same source; -fresh runs it again"

func TestAFailureAndASkipStopNoOtherSuite(t *testing.T) {
	inCheckout(t)
	suites := []suite{
		standIn("a", "test -e mended || { echo broken >&2; exit 3; }"),
		standIn("b", "true", need{"true", "needs nothing"}, need{"test -e mended", "needs a moon"}),
		standIn("c", "echo '--- SKIP: TestGPU'"),
	}
	expectTable(t, expect(t, suites, "", exitFailed, "a c"),
		"a FAILED exit status 3; see all-logs/a.log",
		"b skipped needs a moon",
		"c passed skipped 1 of its tests; see all-logs/c.log")
	shell(t, "grep -qx broken all-logs/a.log")
	expect(t, suites, "-suites b", 0, "")
	expect(t, suites, "-suites b -strict", exitFailed, "")

	shell(t, "touch mended")
	expectTable(t, expect(t, suites, "-strict", 0, "a b"), "a passed", "b passed", "c"+earlier)
}

func TestAPassHoldsForTheSameSourceAndVariables(t *testing.T) {
	inCheckout(t)
	suites := []suite{standIn("a", "true"), standIn("b", "true")}
	expect(t, suites, "-dry-run", 0, "")
	expect(t, suites, "", 0, "a b")
	expect(t, suites, "-fresh", 0, "a b")
	for _, change := range []string{"echo two >source", "chmod +x source", "touch new", "mv new newer", "rm source"} {
		shell(t, change)
		expect(t, suites, "", 0, "a b")
		shell(t, "git add --all")
		expect(t, suites, "", 0, "")
	}
	t.Setenv("ONLY_b", "some")
	expect(t, suites, "", 0, "b")
	t.Setenv("KJOIN_TEST_IMAGE", "another")
	expect(t, suites, "", 0, "a b")
}

func TestAFailureEndsAnEarlierPass(t *testing.T) {
	inCheckout(t)
	suites := []suite{standIn("a", "rm mended")}
	shell(t, "touch mended")
	expect(t, suites, "", 0, "a")
	expect(t, suites, "-fresh", exitFailed, "a")
	expect(t, suites, "", exitFailed, "a")
}

func TestAnInterruptedRunCleansUpAndResumes(t *testing.T) {
	inCheckout(t)
	// As under make, it is a child that cleans up. Its exit code must not count as a pass.
	const waits = `test -e mended || sh -c 'trap "touch mended; exit 0" INT; echo waiting; while :; do sleep 0.1; done'`
	suites := []suite{standIn("a", "true"), standIn("b", waits), standIn("c", "true", need{"true", "needs nothing"})}
	expectTable(t, expect(t, suites, "", exitInterrupted, "a b"), "a passed", "b interrupted see all-logs/b.log", "c not-run")
	expectTable(t, expect(t, suites, "", 0, "b c"), "a"+earlier, "b passed", "c passed")
}

func TestSelection(t *testing.T) {
	inCheckout(t)
	suites := []suite{standIn("a", "true"), standIn("b", "true"), standIn("c", "true")}
	for args, want := range map[string]string{
		"-suites c,a": "a c", "-shard 1/2": "a c", "-shard 2/2": "b", "-shard 4/4": "", "-suites b,c -shard 2/2": "c",
	} {
		expect(t, suites, "-fresh "+args, 0, want)
	}
	for args, want := range map[string]string{
		"-suites a,d": `no suite "d"; choose from a,b,c`, "a": "name suites with -suites",
		"-shard 0/2": "2/4", "-shard 3/2": "2/4", "-shard 1": "2/4", "-shard 1/2x": "2/4",
	} {
		if output := expect(t, suites, "-fresh "+args, exitUsage, ""); !strings.Contains(output, want) {
			t.Errorf("%s: %q is missing from %q", args, want, output)
		}
	}
}
