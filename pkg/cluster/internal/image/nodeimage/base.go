package nodeimage

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// base finds or builds the base for a request, and sets the request's version to the base's.
func (w *imageBuild) base(ctx context.Context, request *Request) (string, error) {
	if request.From != "" {
		version, sum, err := inspectBinaries(ctx, request.From)
		if err != nil {
			return "", err
		}
		if request.Version != "" && !Matches(version, request.Version) {
			return "", failure.Errorf(failure.ErrInvalid, "the binaries in %s are %s, not %s", request.From, version, request.Version)
		}
		request.Version = version
		ref := repository + "base:" + tagOf(version) + "-" + hash(recipeHash(), sum)
		return ref, w.unlessBuilt(ctx, ref, "the node image", func(w *imageBuild) error { return w.buildBase(ctx, *request, ref) })
	}
	asked := request.Version
	candidates, err := w.Source.Candidates(asked)
	if err != nil {
		return "", err
	}
	first, last := candidates[0], candidates[len(candidates)-1]
	pull := func() (string, error) {
		request.Version = first.Version
		return w.official(ctx, first.Version)
	}
	build := func() (string, error) {
		request.Version = last.Version
		ref := repository + "base:" + tagOf(last.Version) + "-" + recipeHash()
		return ref, w.unlessBuilt(ctx, ref, "the node image", func(w *imageBuild) error { return w.buildBase(ctx, *request, ref) })
	}
	if first.Source == Packages {
		ref, err := build()
		return ref, w.withNearest(ctx, err, asked)
	}
	ref, pullErr := pull()
	// A version that has no published image is the same version when it is built.
	unpublished := errors.Is(pullErr, failure.ErrNotFound) && first.Version == last.Version
	if !unpublished && !errors.Is(pullErr, engine.ErrNoRegistry) {
		return ref, w.withPackagesAsFix(pullErr)
	}
	if last.Source == Registry {
		err = pullErr
	} else {
		ref, err = w.buildInstead(pullErr, "Kubernetes "+last.Version, build)
	}
	if unpublished {
		err = w.withNearest(ctx, err, asked)
	}
	return ref, err
}

// withNearest adds the known versions to the error of a version that no source has.
func (w *imageBuild) withNearest(ctx context.Context, err error, asked string) error {
	if err == nil || asked == "" || ctx.Err() != nil {
		return err
	}
	return w.Source.withNearest(err, asked)
}

// official returns the name of kind's image of a version. If the engine has none under that
// name, it pulls the one with the known digest, and names it so.
func (w *imageBuild) official(ctx context.Context, version string) (string, error) {
	ref := OfficialName(version)
	return ref, w.unlessPresent(ctx, ref, func() error {
		pulled, err := w.localOrPulled(ctx, pinnedName(version))
		if err != nil {
			return err
		}
		return w.Engine.Tag(ctx, pulled.ID, ref)
	})
}

// buildInstead builds an image from packages after its pull has failed.
func (w *imageBuild) buildInstead(pullErr error, what string, build func() (string, error)) (string, error) {
	if !w.canBuild() {
		return "", pullErr
	}
	w.Events.Noticef("%v; building %s from packages instead", pullErr, what)
	ref, err := build()
	if err != nil {
		return "", fmt.Errorf("%s; and from packages: %w", pullErr.Error(), err)
	}
	return ref, nil
}

// withPackagesAsFix adds the way round a registry that keeps failing to the fix of a pull's error.
func (b Builder) withPackagesAsFix(pullErr error) error {
	if !errors.Is(pullErr, errKeepsFailing) || b.Source != "" || !b.canBuild() {
		return pullErr
	}
	described := failure.Describe(pullErr)
	described.Fix += "; or set KJOIN_IMAGE_SOURCE=packages to build the image here"
	return described
}

// canBuild reports whether this host's system and architecture are the engine's.
func (b Builder) canBuild() bool { return runtime.GOOS == "linux" && runtime.GOARCH == b.Architecture }

func (w *imageBuild) unlessPresent(ctx context.Context, ref string, build func() error) error {
	if _, err := w.Engine.Image(ctx, ref); !errors.Is(err, failure.ErrNotFound) {
		return err
	}
	return build()
}

// needTools checks that this host can build for the engine.
func (b Builder) needTools(tools ...string) error {
	if !b.canBuild() {
		return failure.WithFix(fmt.Errorf("building from packages needs a linux/%s host", b.Architecture),
			"choose a version that has a kindest/node image")
	}
	var missing []string
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			missing = append(missing, tool)
		}
	}
	if len(missing) > 0 {
		list := strings.Join(missing, ", ")
		return failure.WithFix(fmt.Errorf("building from packages needs %s on PATH", list), "install "+list)
	}
	return nil
}

// parts are the folders and archives from which a base is put together.
type parts struct {
	// kubernetes, runc, servers, crictl and policies are folders of binaries.
	kubernetes, runc, servers, crictl, policies string
	// nodeSystem and podSystem are archives of Debian: the node's, and the one that its container images share.
	nodeSystem, podSystem string
}

// baseCoreMinutes is about what compiling a base's own programs takes on one core.
const baseCoreMinutes = 8

func (w *imageBuild) buildBase(ctx context.Context, request Request, ref string) error {
	if err := w.needTools("mmdebstrap", "go", condaClient()); err != nil {
		return err
	}
	w.Events.Noticef("With an empty build cache, a node image takes about %d minutes to build here", max(baseCoreMinutes/runtime.GOMAXPROCS(0), 2))
	made := parts{kubernetes: request.From}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if made.kubernetes == "" {
			if made.kubernetes, err = w.kubernetes(groupCtx, request.Version); err != nil {
				return err
			}
		}
		made.runc, err = w.conda(groupCtx, "runc", runcPackage)
		return err
	})
	group.Go(func() (err error) {
		if made.nodeSystem, err = w.debian(groupCtx, "node"); err != nil {
			return err
		}
		made.podSystem, err = w.debian(groupCtx, "pods")
		return err
	})
	group.Go(func() (err error) {
		// The others come after the servers, so that they find most of their packages in Go's build cache.
		if made.servers, err = w.compile(groupCtx, "servers"); err != nil {
			return err
		}
		if made.crictl, err = w.compile(groupCtx, "crictl"); err != nil {
			return err
		}
		made.policies, err = w.compile(groupCtx, "policies")
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return w.Events.Step("assemble the base", "", func() error {
		entries, err := made.nodeEntries(ctx, request.Version, w.Architecture, filepath.Join(w.scratch(), "containerd"))
		if err != nil {
			return err
		}
		origin := Packages
		if request.From != "" {
			origin = binaries
		}
		return w.importRootFS(ctx, ref, origin, made.nodeSystem, entries)
	})
}

func (w *imageBuild) importRootFS(ctx context.Context, ref string, origin Source, system string, entries []entry) error {
	rootfs := archive(system, entries)
	defer rootfs.Close()
	return w.Engine.Import(ctx, rootfs, ref, map[string]string{labelOrigin: string(origin)})
}
