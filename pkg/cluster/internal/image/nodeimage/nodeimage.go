// Package nodeimage finds or builds the images that a cluster runs on. A node runs
// a base image as it is: the base supplies programs and container images, and
// kjoin copies its own start-up into each node.
package nodeimage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Source is where bases come from. The zero value tries the registry first.
type Source string

// The sources.
const (
	Registry Source = "registry"
	Packages Source = "packages"
	// binaries marks a base built from packages and the user's own Kubernetes.
	binaries Source = "binaries"
)

// ParseSource reads the value of KJOIN_IMAGE_SOURCE.
func ParseSource(text string) (Source, error) {
	source := Source(strings.ToLower(strings.TrimSpace(text)))
	if source != "" && source != Registry && source != Packages {
		return "", failure.Errorf(failure.ErrInvalid, "the image source %q is neither %s nor %s", text, Registry, Packages)
	}
	return source, nil
}

// labelOrigin holds the Source of a base that kjoin built. In a node image of
// format 1, a hash may follow it.
const labelOrigin = "io.kjoin.image.origin"

// Engine is the calls that find, pull, build and copy bases, and that fill their stores.
type Engine interface {
	Finder
	ImageNames(ctx context.Context) ([]string, error)
	Pull(ctx context.Context, ref string, progress func(current, total int64)) error
	Import(ctx context.Context, rootfs io.Reader, ref string, labels map[string]string) error
	Tag(ctx context.Context, image, ref string) error
	Save(ctx context.Context, refs []string) (io.ReadCloser, error)
	Load(ctx context.Context, archive io.Reader) error
	Run(ctx context.Context, spec engine.Spec) (io.ReadCloser, error)
	Volumes(ctx context.Context, label string) ([]engine.Volume, error)
	CreateVolume(ctx context.Context, volume engine.Volume) error
}

// Finder describes local images.
type Finder interface {
	Image(ctx context.Context, ref string) (engine.Image, error)
}

// Builder finds and builds images on one engine.
type Builder struct {
	Engine Engine
	// Architecture is the engine's.
	Architecture string
	Source       Source
	Events       event.Sink
}

// DefaultName is the name of the node image that a version gets by default.
func DefaultName(version string) string { return repository + "node:" + tagOf(version) }

// OfficialName is the name of kind's published image of a version.
func OfficialName(version string) string { return "kindest/node:" + tagOf(version) }

// repository starts the name of each image that kjoin builds. No registry has
// that host, so nothing is ever pulled or pushed under such a name by mistake.
const repository = "kjoin.invalid/"

func tagOf(version string) string { return strings.ReplaceAll(version, "+", "_") }

// ForVersion returns the default image of a config's Kubernetes version, which may be a
// minor version or empty. If the engine has none, it pulls or builds one.
func (b Builder) ForVersion(ctx context.Context, version string) (state.Image, error) {
	has, err := b.chooseLocal(ctx, version)
	if err != nil {
		return state.Image{}, err
	}
	if has.ref == "" {
		return b.Build(ctx, Request{Version: version})
	}
	if has.isStandIn() {
		pulled, err := b.pullOverStandIn(ctx, pinnedName(has.preferred.Version), "Kubernetes "+has.release.Version)
		if err != nil {
			return state.Image{}, err
		}
		if pulled {
			return b.Build(ctx, Request{Version: version})
		}
	}
	return b.open(ctx, has.ref, has.image)
}

// Choose returns the release that ForVersion takes from the engine, or else tries first.
func (b Builder) Choose(ctx context.Context, version string) (Release, error) {
	has, err := b.chooseLocal(ctx, version)
	if has.ref == "" || has.isStandIn() {
		return has.preferred, err
	}
	return has.release, err
}

// CertainVersion returns the full version that ForVersion gives, or "" if that depends on whether a registry answers.
func (b Builder) CertainVersion(ctx context.Context, version string) string {
	candidates, err := b.Source.Candidates(version)
	if err != nil {
		return ""
	}
	if candidates[0].Version == candidates[len(candidates)-1].Version {
		return candidates[0].Version
	}
	if has, err := b.chooseLocal(ctx, version); err == nil && !has.isStandIn() {
		return has.release.Version
	}
	return ""
}

// choice is what the engine has of the releases that a version may mean.
type choice struct {
	// preferred is the first of those releases, and release the first that the engine has.
	preferred, release Release
	// ref is empty if the engine has none.
	ref   string
	image engine.Image
}

// isStandIn reports whether the image has another version than the registry would give.
// One with the user's own binaries is no stand-in, since the user made it the default.
func (c choice) isStandIn() bool {
	return c.release.Version != c.preferred.Version && originOf(c.image.Labels) == Packages
}

// chooseLocal looks in the engine for each candidate of a version.
func (b Builder) chooseLocal(ctx context.Context, version string) (choice, error) {
	candidates, err := b.Source.Candidates(version)
	if err != nil {
		return choice{}, err
	}
	for _, release := range candidates {
		// Each source's images count for its own candidate only. Otherwise an old
		// kindest/node image would hold back the registry's default.
		b.Source = release.Source
		if ref, image, err := b.local(ctx, release.Version); ref != "" || err != nil {
			return choice{preferred: candidates[0], release: release, ref: ref, image: image}, err
		}
	}
	return choice{preferred: candidates[0]}, nil
}

// local returns the engine's image of a full version, and its name. If there is none, the name is empty.
func (b Builder) local(ctx context.Context, version string) (string, engine.Image, error) {
	for _, ref := range slices.Compact([]string{DefaultName(version), OfficialName(version), pinnedName(version)}) {
		found, err := b.Engine.Image(ctx, ref)
		if err == nil && b.accepts(found) {
			return ref, found, nil
		}
		if err != nil && !errors.Is(err, failure.ErrNotFound) {
			return "", found, err
		}
	}
	return "", engine.Image{}, nil
}

// accepts reports whether an image is from the Builder's Source.
func (b Builder) accepts(image engine.Image) bool {
	origin := originOf(image.Labels)
	return b.Source == "" || origin == b.Source || origin == binaries
}

func originOf(labels map[string]string) Source {
	label, _, _ := strings.Cut(labels[labelOrigin], "-")
	return cmp.Or(Source(label), Registry)
}

// Named returns an image that the user named.
func (b Builder) Named(ctx context.Context, ref string) (state.Image, error) {
	found, err := b.localOrPulled(ctx, ref)
	if err != nil {
		return state.Image{}, err
	}
	return b.open(ctx, ref, found)
}

// Request says what node image to build.
type Request struct {
	// Version is as for ForVersion.
	Version string
	// From is a folder of Kubernetes binaries, which then decide the version.
	From string
	// Name is the image's name; by default DefaultName.
	Name string
}

// Build pulls or builds a base, reusing each part that is up to date, and names it.
func (b Builder) Build(ctx context.Context, request Request) (state.Image, error) {
	var ref string
	err := b.exclusively(ctx, func(work *imageBuild) (err error) {
		ref, err = work.base(ctx, &request)
		return err
	})
	if err != nil {
		return state.Image{}, err
	}
	image, err := b.Named(ctx, ref)
	if err != nil {
		return state.Image{}, err
	}
	image.Ref = cmp.Or(request.Name, DefaultName(request.Version))
	return image, b.Engine.Tag(ctx, image.ID, image.Ref)
}

// NameOf returns a name that the engine resolves to an image now: Ref, which reads
// better in `docker ps`, unless that has moved.
func NameOf(ctx context.Context, e Finder, i state.Image) string {
	if found, err := e.Image(ctx, i.Ref); i.ID == "" || err == nil && found.ID == i.ID {
		return i.Ref
	}
	return i.ID
}

// localOrPulled returns an image, pulling it if the engine lacks it.
func (b Builder) localOrPulled(ctx context.Context, ref string) (engine.Image, error) {
	image, err := b.Engine.Image(ctx, ref)
	if errors.Is(err, failure.ErrNotFound) {
		if b.Source == Packages || strings.HasPrefix(ref, repository) {
			return image, failure.WithFix(b.ErrNoImage(ctx, ref),
				"pull or build it first; kjoin pulls nothing while KJOIN_IMAGE_SOURCE is packages")
		}
		if err = b.pull(ctx, ref); err == nil {
			image, err = b.Engine.Image(ctx, ref)
		}
	}
	if err != nil {
		return image, err
	}
	return image, b.checkArchitecture(ref, image)
}

// ErrNoImage says that the engine lacks an image, and names those that it has under other tags.
func (b Builder) ErrNoImage(ctx context.Context, ref string) error {
	repositoryOf := func(ref string) string {
		parsed, err := reference.ParseNormalizedNamed(ref)
		if err != nil {
			return ref
		}
		return parsed.Name()
	}
	// Without the list, the error only lacks its hint.
	names, _ := b.Engine.ImageNames(ctx)
	names = slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, "@") || repositoryOf(name) != repositoryOf(ref) })
	if len(names) == 0 {
		return failure.Errorf(failure.ErrNotFound, "the engine has no image %s", ref)
	}
	return failure.Errorf(failure.ErrNotFound, "the engine has no image %s; did you mean %s?", ref, strings.Join(names[:min(len(names), 3)], " or "))
}

func (b Builder) checkArchitecture(ref string, image engine.Image) error {
	if image.Architecture == b.Architecture {
		return nil
	}
	return failure.WithFix(fmt.Errorf("the image %s is for the architecture %s, but the engine runs %s", ref, image.Architecture, b.Architecture),
		"use an image built for "+b.Architecture)
}

var versionTag = regexp.MustCompile(`:(v1\.\d+\.\d+)[^/@]*(@|$)`)

// VersionInName returns the Kubernetes version that an image's tag suggests, or "".
func VersionInName(ref string) string {
	if tag := versionTag.FindStringSubmatch(ref); tag != nil {
		return tag[1]
	}
	return ""
}
