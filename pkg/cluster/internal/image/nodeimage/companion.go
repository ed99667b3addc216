package nodeimage

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/kjoin/kjoin/internal/debian"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/kwok"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// Companion is a program that runs in a container beside the nodes, or in an add-on's pod.
type Companion struct {
	name, official string
	// build returns the content of its image from packages, and recipe changes when that does.
	build  func(context.Context, *imageBuild) (system string, _ []entry, _ error)
	recipe string
}

// HAProxy is the load balancer in front of several control planes.
func HAProxy() Companion { return fromDebian("haproxy", "haproxy:3.0-alpine") }

// Distribution is the local image registry and the pull cache. Debian packages version 2.8.
func Distribution() Companion {
	return fromDebian("registry", "registry:3", entry{path: "/usr/bin/registry", link: "docker-registry"})
}

// Kwok simulates nodes.
func Kwok() Companion { return fromModule(kwok.Program, kwok.Image, kwok.Module()) }

// fromModule returns a program that Go compiles, and that is its image's only file.
func fromModule(program, official string, module fs.FS) Companion {
	name, files := path.Base(program), nodefs.FilesIn(module, ".")
	build := func(ctx context.Context, w *imageBuild) (string, []entry, error) {
		if err := w.needTools("go"); err != nil {
			return "", nil, err
		}
		folder, err := w.compileModule(ctx, name, files)
		return "", []entry{{path: program, source: filepath.Join(folder, name)}}, err
	}
	return Companion{name: name, official: official, build: build, recipe: hash(program, hashOfFiles(files))}
}

// fromDebian returns a program that has a list in images/node/packages.
func fromDebian(name, official string, entries ...entry) Companion {
	build := func(ctx context.Context, w *imageBuild) (string, []entry, error) {
		if err := w.needTools("mmdebstrap"); err != nil {
			return "", nil, err
		}
		system, err := w.debian(ctx, name)
		return system, entries, err
	}
	return Companion{name: name, official: official, build: build, recipe: embeddedHash("packages/" + name + ".txt")}
}

// builtName is the name of the program's image from packages.
func (c Companion) builtName() string {
	return repository + c.name + ":" + hash(recipeRevision, debian.Suite, c.recipe)
}

// PullOfficial pulls the official image of each program that the engine has only from
// packages, unless the engine reaches no registry. Companion then returns the official ones.
func (b Builder) PullOfficial(ctx context.Context, programs ...Companion) error {
	if b.Source != "" {
		return nil
	}
	for _, program := range programs {
		if b.Holds(ctx, program.official, "") || !b.Holds(ctx, program.builtName(), "") {
			continue
		}
		if pulled, err := b.pullOverStandIn(ctx, program.official, program.name); !pulled {
			return err
		}
	}
	return nil
}

// FindCompanions pulls or builds the images of some programs, so that this does not count against a time limit.
func (b Builder) FindCompanions(ctx context.Context, programs ...Companion) error {
	for _, program := range programs {
		if _, err := b.Companion(ctx, program); err != nil {
			return err
		}
	}
	return nil
}

// Companion returns an image that has the program on its PATH: the official
// one, or one of Debian's package.
func (b Builder) Companion(ctx context.Context, program Companion) (string, error) {
	built := program.builtName()
	for _, local := range []struct {
		ref    string
		unless Source
	}{{program.official, Packages}, {built, Registry}} {
		if b.Source == local.unless {
			continue
		}
		if _, err := b.Engine.Image(ctx, local.ref); !errors.Is(err, failure.ErrNotFound) {
			return local.ref, err
		}
	}
	var ref string
	err := b.exclusively(ctx, func(w *imageBuild) (err error) {
		build := func() (string, error) {
			return built, w.unlessBuilt(ctx, built, "the "+program.name+" image", func(w *imageBuild) error { return w.buildCompanion(ctx, program, built) })
		}
		if w.Source == Packages {
			ref, err = build()
			return err
		}
		ref, err = program.official, w.withPackagesAsFix(w.Ensure(ctx, program.official))
		if w.Source != Registry && errors.Is(err, engine.ErrNoRegistry) {
			ref, err = w.buildInstead(err, program.name, build)
		}
		return err
	})
	return ref, err
}

// Ensure pulls an image that the engine lacks.
func (b Builder) Ensure(ctx context.Context, ref string) error {
	_, err := b.localOrPulled(ctx, ref)
	return err
}

func (w *imageBuild) buildCompanion(ctx context.Context, program Companion, ref string) error {
	system, entries, err := program.build(ctx, w)
	if err != nil {
		return err
	}
	return w.importRootFS(ctx, ref, Packages, system, entries)
}
