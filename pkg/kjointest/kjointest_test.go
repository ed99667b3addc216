package kjointest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/config"
)

func TestNamesAreValidAndDistinct(t *testing.T) {
	for prefix, start := range map[string]string{
		"TestScale/with_two#01":      "testscale-with-two-01",
		"日本語":                        "test",
		strings.Repeat("abcde/", 40): "abcde-abcde-abcde-abcde-abcde",
	} {
		first, _ := Options{}.config(prefix)
		second, _ := Options{}.config(prefix)
		if !regexp.MustCompile("^"+start+"-[a-z2-7]{6}$").MatchString(first.Name) || first.Name == second.Name {
			t.Errorf("%q gave %q, then %q", prefix, first.Name, second.Name)
		}
		if _, _, err := first.Resolve(); err != nil {
			t.Error(err)
		}
	}
}

func TestWorkersAreAddedToACopy(t *testing.T) {
	room := []config.Node{{Role: config.ControlPlane}, {Image: "not in use"}}
	given := &config.Cluster{Name: "mine", Nodes: room[:1]}
	got, err := Options{Config: given, Workers: 1, Reuse: "dev"}.config("prefix")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"dev-control-plane", "dev-worker"}, got.NodeNames()); diff != "" {
		t.Error(diff)
	}
	if given.Name != "mine" || len(given.Nodes) != 1 || room[1].Image != "not in use" {
		t.Errorf("the caller's config became %+v, in %+v", given, room)
	}
}

// fatalRecorder is a test that is expected to end with Fatalf.
type fatalRecorder struct {
	testing.TB
	message string
}

func (d *fatalRecorder) Fatalf(format string, args ...any) {
	d.message = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func assertFatal(t *testing.T, want string, body func(testing.TB)) {
	t.Helper()
	test, done := &fatalRecorder{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		body(test)
	}()
	if <-done; !strings.Contains(test.message, want) {
		t.Errorf("the test ended with %q, want %q", test.message, want)
	}
}

type suite func() int

func (s suite) Run() int { return s() }

func TestFailures(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	socket := filepath.Join(temporary, "none")
	noEngine := Options{Provider: cluster.Options{DockerHost: "unix://" + socket}}

	assertFatal(t, socket, func(t testing.TB) { New(t, noEngine) })
	assertFatal(t, "not -1", func(t testing.TB) { New(t, Options{Workers: -1}) })

	shared := Share(noEngine)
	assertFatal(t, "TestMain", func(t testing.TB) { shared.Get(t) })
	code := shared.Run(suite(func() int {
		for range 2 {
			assertFatal(t, socket, func(t testing.TB) { shared.Get(t) })
		}
		return 7
	}))
	if code != 7 {
		t.Errorf("the exit code is %d, want the suite's 7", code)
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
