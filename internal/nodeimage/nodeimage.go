// Package nodeimage finds or builds the images that a cluster runs on. A node
// image is a base, which supplies programs and container images, plus kjoin's
// layer, which supplies the start-up.
package nodeimage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kjoin/kjoin/internal/engine"
	"github.com/kjoin/kjoin/internal/event"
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
		return "", event.Errorf(event.ErrInvalid, "the image source %q is neither %s nor %s", text, Registry, Packages)
	}
	return source, nil
}

// The labels of a node image.
const (
	// labelLayer is the hash of kjoin's layer.
	labelLayer = "io.kjoin.image.layer"
	// labelOrigin says what the base was made from; see origin.
	labelOrigin = "io.kjoin.image.origin"
	// labelFact precedes the name of each fact that prepare.sh prints.
	labelFact = "io.kjoin.image."
)

// Image is a node image that is ready to run.
type Image struct {
	// Ref is a tag that always names this content.
	Ref string `json:"ref"`
	// Version is that of Kubernetes.
	Version string `json:"version"`
	// The names under which it holds these container images.
	Pause       string `json:"pause"`
	Provisioner string `json:"provisioner"`
	Helper      string `json:"helper"`
}

// Builder finds and builds images on one engine.
type Builder struct {
	Engine engine.Engine
	// Architecture is the engine's.
	Architecture string
	Source       Source
	Events       event.Sink
}

// DefaultName is the name of the node image that a version gets by default.
func DefaultName(version string) string { return repository + "node:" + tagOf(version) }

// repository starts the name of each image that kjoin builds. No registry has
// that host, so nothing is ever pulled or pushed under such a name by mistake.
const repository = "kjoin.invalid/"

func tagOf(version string) string { return strings.ReplaceAll(version, "+", "_") }

// ForVersion returns the default node image of a Kubernetes version, building
// it if it is missing or was made by another release of kjoin.
func (b Builder) ForVersion(ctx context.Context, version string) (Image, error) {
	found, err := b.Engine.Image(ctx, DefaultName(version))
	if err != nil && !errors.Is(err, engine.ErrNotFound) {
		return Image{}, err
	}
	if err == nil && b.suits(found.Labels[labelOrigin]) {
		if found.Labels[labelLayer] == layerHash() {
			return b.adopt(ctx, found)
		}
		// A base that can be neither pulled nor rebuilt here serves as it is.
		if found.Labels[labelOrigin] == string(binaries) {
			return b.named(ctx, DefaultName(version), DefaultName(version))
		}
	}
	return b.Build(ctx, Request{Version: version})
}

// origin names a source and, for packages, the recipe.
func origin(source Source) string {
	if source == Packages {
		return string(source) + "-" + recipeHash()
	}
	return string(source)
}

// suits tells whether an image of some origin is what this Builder is asked for.
func (b Builder) suits(made string) bool {
	return made == string(binaries) ||
		made == origin(Registry) && b.Source != Packages ||
		made == origin(Packages) && b.Source != Registry
}

// Named returns the node image made from an image that the user named: that
// image itself if it has kjoin's current layer, else that image plus the layer.
func (b Builder) Named(ctx context.Context, ref string) (Image, error) { return b.named(ctx, ref, "") }

func (b Builder) named(ctx context.Context, ref, name string) (Image, error) {
	base, err := b.localOrPulled(ctx, ref)
	if err != nil {
		return Image{}, err
	}
	if base.Labels[labelLayer] == layerHash() {
		return b.adopt(ctx, base)
	}
	var image Image
	err = b.exclusively(ctx, func(work *workshop) error {
		image, err = work.addLayer(ctx, ref, base, cmp.Or(base.Labels[labelOrigin], origin(Registry)), name)
		return err
	})
	return image, err
}

// Request says what node image to build.
type Request struct {
	Version string
	// From is a folder of Kubernetes binaries, which then decide the version.
	From string
	// Name is the image's name; by default DefaultName.
	Name string
}

// Build builds a node image, reusing each part that is up to date.
func (b Builder) Build(ctx context.Context, request Request) (Image, error) {
	var image Image
	err := b.exclusively(ctx, func(work *workshop) error {
		ref, source, err := work.base(ctx, &request)
		if err != nil {
			return err
		}
		base, err := b.Engine.Image(ctx, ref)
		if err != nil {
			return err
		}
		image, err = work.addLayer(ctx, ref, base, origin(source), cmp.Or(request.Name, DefaultName(request.Version)))
		return err
	})
	return image, err
}

// adopt describes a finished node image. It tags it by its content, because the
// name that it was found under may move while a cluster still needs the image.
func (b Builder) adopt(ctx context.Context, found engine.Image) (Image, error) {
	fact := func(name string) string { return found.Labels[labelFact+name] }
	image := Image{
		Ref: fact("ref"), Version: fact("version"),
		Pause: fact("pause"), Provisioner: fact("provisioner"), Helper: fact("helper"),
	}
	if err := b.checkArchitecture(image.Ref, found); err != nil {
		return Image{}, err
	}
	tagged, err := b.Engine.Image(ctx, image.Ref)
	if err == nil && tagged.ID == found.ID {
		return image, nil
	}
	// An image that is built on a node image inherits its labels, and needs a tag of its own.
	if err == nil || errors.Is(err, engine.ErrNotFound) {
		image.Ref = DefaultName(image.Version) + "-" + hash(found.ID)
		err = b.Engine.Tag(ctx, found.ID, image.Ref)
	}
	return image, err
}

func (b Builder) checkArchitecture(ref string, image engine.Image) error {
	if image.Architecture == b.Architecture {
		return nil
	}
	return event.WithFix(fmt.Errorf("the image %s is for the architecture %s, but the engine runs %s", ref, image.Architecture, b.Architecture),
		"use an image built for "+b.Architecture)
}

// localOrPulled returns an image, pulling it if the engine lacks it.
func (b Builder) localOrPulled(ctx context.Context, ref string) (engine.Image, error) {
	image, err := b.Engine.Image(ctx, ref)
	if errors.Is(err, engine.ErrNotFound) {
		if b.Source == Packages || strings.HasPrefix(ref, repository) {
			return image, event.WithFix(event.Errorf(event.ErrNotFound, "the engine has no image %s", ref),
				"pull or build it first; kjoin pulls nothing while KJOIN_IMAGE_SOURCE is packages")
		}
		step := "pull " + ref
		err = b.Events.Step(step, "", func() error {
			return b.Engine.Pull(ctx, ref, func(current, total int64) {
				b.Events.Send(event.Event{Type: event.Progress, Step: step, Current: current, Total: total})
			})
		})
		if err == nil {
			image, err = b.Engine.Image(ctx, ref)
		}
	}
	if err != nil {
		return image, err
	}
	return image, b.checkArchitecture(ref, image)
}
