package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/volume"
	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// podmanService answers as Podman at CONTAINER_HOST, and leaves all but the ping and the version to handle.
func podmanService(t *testing.T, handle http.HandlerFunc) {
	mux := http.NewServeMux()
	mux.HandleFunc("/_ping", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Api-Version", "1.41")
		w.Header().Set("Docker-Experimental", "true")
	})
	mux.HandleFunc("/v1.41/version", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"Components": [{"Name": "Podman Engine"}]}`)
	})
	mux.Handle("/v1.41/", http.StripPrefix("/v1.41", handle))
	mux.Handle("/v4.0.0/", http.StripPrefix("/v4.0.0", handle))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Setenv("CONTAINER_HOST", hostOf(server))
}

func answerInfo(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, `{}`) }

func TestPodmanTakesThePlaceOfOnlyTheDefaultEngine(t *testing.T) {
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(isolate(t), "none.sock"))
	podmanService(t, answerInfo)
	_, dockerErr := Open(t.Context(), "")
	if !errors.Is(dockerErr, ErrUnreachable) {
		t.Fatalf("an engine that DOCKER_HOST names is down, and the error is %v", dockerErr)
	}
	found, err := orPodman(t.Context(), os.Getenv("DOCKER_HOST"), dockerErr)
	if err != nil {
		t.Fatal(err)
	}
	if info, err := found.Info(t.Context()); info.Product() != "Podman" || info.StoppedDocker != "" {
		t.Errorf("the engine is %+v, %v", info, err)
	}
	stopped := "unix://" + write(t, "", t.TempDir(), "docker.sock")
	if found, err = orPodman(t.Context(), stopped, dockerErr); err != nil {
		t.Fatal(err)
	}
	if info, err := found.Info(t.Context()); info.StoppedDocker != stopped {
		t.Errorf("beside a Docker that is stopped, the engine is %+v, %v", info, err)
	}
}

func TestAnInstalledPodmanThatIsDownGetsItsOwnFix(t *testing.T) {
	dir := isolate(t)
	t.Setenv("PATH", dir)
	t.Setenv("CONTAINER_HOST", "unix://"+filepath.Join(dir, "podman.sock"))
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(dir, "docker.sock"))
	_, dockerErr := Open(t.Context(), "")
	if _, err := orPodman(t.Context(), os.Getenv("DOCKER_HOST"), dockerErr); strings.Contains(failure.Describe(err).Fix, "Podman") {
		t.Errorf("without Podman, the fix is %q", failure.Describe(err).Fix)
	}
	if err := os.Chmod(write(t, "", dir, "podman"), 0o700); err != nil {
		t.Fatal(err)
	}
	_, found := orPodman(t.Context(), os.Getenv("DOCKER_HOST"), dockerErr)
	_, asked := OpenPodman(t.Context())
	for _, err := range []error{found, asked} {
		if !errors.Is(err, ErrUnreachable) || !strings.Contains(err.Error(), "podman.sock") || !strings.Contains(failure.Describe(err).Fix, startPodman()) {
			t.Errorf("the error is %v, with the fix %q", err, failure.Describe(err).Fix)
		}
	}
}

func TestOpenPodmanDoesNotSettleForDocker(t *testing.T) {
	t.Setenv("CONTAINER_HOST", "unix://"+filepath.Join(isolate(t), "podman.sock"))
	docker := daemon(t, answerInfo)
	docker.Start()
	t.Setenv("DOCKER_HOST", hostOf(docker))
	if _, err := OpenPodman(t.Context()); !errors.Is(err, ErrUnreachable) {
		t.Errorf("the error is %v", err)
	}
}

func TestAListingOnPodmanOutlastsARemoval(t *testing.T) {
	isolate(t)
	calls := 0
	podmanService(t, func(w http.ResponseWriter, _ *http.Request) {
		if calls++; calls == 1 {
			http.Error(w, "no container with ID 073a found in database: no such container", http.StatusInternalServerError)
			return
		}
		_, _ = fmt.Fprint(w, `[{"Name": "kept"}]`)
	})
	podman, err := OpenPodman(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if networks, err := podman.Networks(t.Context()); len(networks) != 1 {
		t.Errorf("got %v, %v", networks, err)
	}
}

func TestAContainerThatPodmanRemovesDuringARequestIsNotFound(t *testing.T) {
	isolate(t)
	podmanService(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no container with ID 073a found in database: no such container", http.StatusInternalServerError)
	})
	podman, err := OpenPodman(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := podman.Inspect(t.Context(), "073a"); !errors.Is(err, failure.ErrNotFound) {
		t.Errorf("the error of an inspection is %v", err)
	}
	if _, err := podman.Containers(t.Context(), "label"); err == nil || errors.Is(err, failure.ErrNotFound) {
		t.Errorf("the error of a listing is %v", err)
	}
}

func TestARefusedCreateOnPodmanLeavesOnlyNamedVolumes(t *testing.T) {
	isolate(t)
	var volumes []string
	var request container.CreateRequest
	podmanService(t, func(w http.ResponseWriter, r *http.Request) {
		switch name, removes := strings.CutPrefix(r.URL.Path, "/volumes/"); {
		case name == "create":
			var options volume.CreateOptions
			_ = json.NewDecoder(r.Body).Decode(&options)
			volumes = append(volumes, options.Name)
			_, _ = fmt.Fprint(w, `{}`)
		case removes:
			volumes = slices.DeleteFunc(volumes, func(each string) bool { return each == name })
		default:
			_ = json.NewDecoder(r.Body).Decode(&request)
			http.Error(w, "that name is already in use", http.StatusInternalServerError)
		}
	})
	podman, err := OpenPodman(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	_, err = podman.Create(t.Context(), Spec{Volumes: []Mount{{Target: "/var", NoCopy: true}, {Volume: "store", Target: "/store", ReadOnly: true}}})
	if !errors.Is(err, ErrConflict) || !slices.Equal(volumes, []string{"store"}) {
		t.Fatalf("the error is %v, and the volumes are %v", err, volumes)
	}
	want := []string{request.Labels[labelOwnVolumes] + ":/var:suid,dev,exec,nocopy", "store:/store:suid,dev,exec,ro"}
	if diff := cmp.Diff(want, request.HostConfig.Binds); diff != "" || len(request.HostConfig.Mounts) > 0 || *request.HostConfig.PidsLimit != -1 {
		t.Errorf("the request is %+v\n%s", request.HostConfig, diff)
	}
}

func TestPodmanOnCgroupV2NamesItsControllers(t *testing.T) {
	for controllers, want := range map[string]bool{`"cpuset", "cpu", "memory", "pids"`: true, `"memory", "pids"`: false} {
		isolate(t)
		podmanService(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/libpod/info" {
				_, _ = fmt.Fprintf(w, `{"host": {"cgroupControllers": [%s]}}`, controllers)
				return
			}
			_, _ = fmt.Fprint(w, `{"CgroupVersion": "2", "MemoryLimit": true, "PidsLimit": true, "CPUShares": false}`)
		})
		podman, err := OpenPodman(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if info, err := podman.Info(t.Context()); err != nil || info.Limits != want {
			t.Errorf("with %s, Limits is %t, %v", controllers, info.Limits, err)
		}
	}
}

func TestPodmanImportsThroughItsOwnAPI(t *testing.T) {
	isolate(t)
	podmanService(t, func(w http.ResponseWriter, r *http.Request) {
		rootfs, _ := io.ReadAll(r.Body)
		got := fmt.Sprint(r.URL.Path, " ", r.URL.Query(), " ", string(rootfs))
		if got != `/libpod/images/import map[changes:[LABEL a="b c"] reference:[kjoin.invalid/base:1]] small` {
			refuse(500, "no space left on device for "+got)(w, r)
		}
	})
	d, err := OpenPodman(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	labels := map[string]string{"a": "b c"}
	if err := d.Import(t.Context(), strings.NewReader("small"), "kjoin.invalid/base:1", labels); err != nil {
		t.Error(err)
	}
	err = d.Import(t.Context(), strings.NewReader("large"), "kjoin.invalid/base:1", labels)
	if err == nil || !strings.Contains(failure.Describe(err).Fix, "docker system df") {
		t.Errorf("on a full disk, the error is %v", err)
	}
}
