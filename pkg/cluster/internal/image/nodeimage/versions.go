package nodeimage

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	utilversion "k8s.io/apimachinery/pkg/util/version"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Release is a Kubernetes version from one source.
type Release struct {
	Version string
	// Source is Registry or Packages.
	Source Source
}

// From says where the release's Kubernetes comes from.
func (r Release) From() string {
	switch {
	case r.Source == Registry:
		return pinnedName(r.Version)
	case isCompiled(r.Version):
		return "Go modules"
	default:
		return "conda-forge"
	}
}

// isCompiled reports whether a version from packages is later than any that conda-forge has.
func isCompiled(version string) bool { return newestFirst(version, newestInConda) < 0 }

// newestFirst compares two versions by their numbers.
func newestFirst(a, b string) int {
	return slices.Compare(numbers(b), numbers(a))
}

// numbers returns the numbers of a version, or nil if it is none.
func numbers(version string) []uint {
	parsed, err := utilversion.ParseGeneric(version)
	if err != nil {
		return nil
	}
	return parsed.Components()
}

// allowed returns the sources that s stands for, in the order in which they are tried.
func (s Source) allowed() []Source {
	if s == "" {
		return []Source{Registry, Packages}
	}
	return []Source{s}
}

// Known returns the releases that kjoin knows from s, newest first.
func (s Source) Known() []Release {
	var known []Release
	if s != Packages {
		for _, image := range published {
			known = append(known, Release{image.version, Registry})
		}
	}
	if s != Registry {
		for _, version := range packaged {
			known = append(known, Release{version, Packages})
		}
	}
	slices.SortStableFunc(known, func(a, b Release) int { return newestFirst(a.Version, b.Version) })
	return known
}

// Candidates returns the releases that a config's version may mean, in the order in which
// they are tried. No version is a source's default, and a minor version is its newest known
// patch. A full version need not be known, since a source may have more than kjoin knows.
func (s Source) Candidates(asked string) ([]Release, error) {
	var candidates []Release
	for _, source := range s.allowed() {
		switch {
		case asked == "" && source == Registry:
			candidates = append(candidates, Release{published[0].version, source})
		case asked == "":
			candidates = append(candidates, Release{newestInConda, source})
		case !isMinor(asked):
			candidates = append(candidates, Release{asked, source})
		default:
			known := source.Known()
			if at := slices.IndexFunc(known, func(r Release) bool { return Matches(r.Version, asked) }); at >= 0 {
				candidates = append(candidates, known[at])
			}
		}
	}
	if len(candidates) == 0 {
		from := map[Source]string{Registry: " in the registry", Packages: " from packages"}[s]
		return nil, s.withNearest(failure.Errorf(failure.ErrInvalid, "kjoin knows no release of Kubernetes %s%s", asked, from), asked)
	}
	return candidates, nil
}

// Preferred returns the full version that a config's version means if the first source has it.
func (s Source) Preferred(asked string) (string, error) {
	candidates, err := s.Candidates(asked)
	if err != nil {
		return "", err
	}
	return candidates[0].Version, nil
}

func isMinor(version string) bool { return strings.Count(version, ".") == 1 }

// Matches reports whether a full version is the one asked for, or a patch of it.
func Matches(version, asked string) bool {
	return version == asked || isMinor(asked) && strings.HasPrefix(version, asked+".")
}

// withNearest adds the known versions on either side of an unknown one to its error.
func (s Source) withNearest(err error, version string) error {
	var older, newer string
	for _, known := range s.Known() {
		switch {
		case Matches(known.Version, version):
			return err
		case newestFirst(known.Version, version) <= 0:
			newer = known.Version
		case older == "":
			older = known.Version
		}
	}
	described := failure.Describe(err)
	fix := "choose the nearest version that kjoin knows: " + strings.Join(strings.Fields(older+" "+newer), " or ")
	if described.Fix != "" {
		fix += "; or " + described.Fix
	}
	described.Fix = fix
	return described
}

// Has reports whether the engine has the node image of a release.
func (b Builder) Has(ctx context.Context, release Release) (bool, error) {
	b.Source = release.Source
	ref, _, err := b.local(ctx, release.Version)
	return ref != "", err
}

// published lists the kindest/node images that kjoin knows, newest first, with the digests
// in kind's release notes. kind pushes a tag again for a later release, so a tag alone
// does not name one image. The first is the default.
var published = []struct{ version, digest string }{
	{"v1.37.0", "a1ed56cfb0e7b93589bdf97c8cd566405a265939e3620fc4f5de89adff580ae5"},  // kind v0.33.0
	{"v1.36.4", "099e049362a1526b2db71494e1947aae99bd16290d7c895f2b7ea312e3cbfaed"},  // kind v0.33.0
	{"v1.35.8", "07b2536e30b803ed61d1677a79df6115f798ce64c80f9e22f6ed45afd09323c0"},  // kind v0.33.0
	{"v1.34.11", "44e222ee2132dab25ff87301682f89eb82c7880ea3a1bf543bfe9708fd08d67d"}, // kind v0.33.0
	{"v1.34.3", "08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48"},  // kind v0.31.0
	{"v1.33.12", "3f5c8443c620245e4d355cfe09e96a91ead32ceaa569d3f1ca9edf0cb2fe2ff4"}, // kind v0.32.0
	{"v1.32.11", "5fc52d52a7b9574015299724bd68f183702956aa4a2116ae75a63cb574b35af8"}, // kind v0.31.0
	{"v1.31.14", "6f86cf509dbb42767b6e79debc3f2c32e4ee01386f0489b3b2be24b0a55aac2b"}, // kind v0.31.0
	{"v1.30.13", "397209b3d947d154f6641f2d0ce8d473732bd91c87d9575ade99049aa33cd648"}, // kind v0.29.0
	{"v1.29.14", "8703bd94ee24e51b778d5556ae310c6c0fa67d761fae6379c8e0bb480e6fea29"}, // kind v0.27.0
	{"v1.28.15", "a7c05c7ae043a0b8c818f5a06188bc2c4098f6cb59ca7d1856df00375d839251"}, // kind v0.25.0
	{"v1.27.16", "2d21a61643eafc439905e18705b8186f3296384750a835ad7a005dceb9546d20"}, // kind v0.25.0
}

// packaged lists the versions that are known to build from packages, newest first.
var packaged = []string{"v1.37.2", "v1.36.3", "v1.35.4", newestInConda, "v1.33.4", "v1.32.3", "v1.31.4", "v1.30.3", "v1.29.4"}

// newestInConda is the default from packages, since each later version has to be compiled.
const newestInConda = config.DefaultKubernetesVersion

// pinnedName is OfficialName with the image's digest, if kjoin knows it.
func pinnedName(version string) string {
	for _, image := range published {
		if image.version == version {
			return OfficialName(version) + "@sha256:" + image.digest
		}
	}
	return OfficialName(version)
}

// Wanted names a base by its Kubernetes version, as for ForVersion, or else by its own name.
type Wanted struct{ Version, Image string }

// Find returns a base, unless check refuses its full version. Where that version is
// known beforehand, check runs before anything is pulled or compiled.
func (b Builder) Find(ctx context.Context, wanted Wanted, check func(version string) error) (base state.Image, err error) {
	if wanted.Image != "" {
		base, err = b.Named(ctx, wanted.Image)
	} else {
		var release Release
		if release, err = b.Choose(ctx, wanted.Version); err != nil {
			return base, err
		}
		if err := check(release.Version); err != nil {
			return base, err
		}
		base, err = b.ForVersion(ctx, wanted.Version)
	}
	if err != nil {
		return base, err
	}
	return base, check(base.Version)
}

// nodeImageName matches the names of kjoin's bases and of kind's, from any registry.
var nodeImageName = regexp.MustCompile(`^` + regexp.QuoteMeta(repository) + `(node|base):|(^|/)kindest/node[:@]`)

// Any returns one of the engine's node images, the default one if it is there, or "". It
// knows an image by its name, or by the store that a cluster or a build has made for it.
func (b Builder) Any(ctx context.Context) (string, error) {
	candidates := []string{DefaultName(config.DefaultKubernetesVersion), OfficialName(config.DefaultKubernetesVersion)}
	stores, err := b.Engine.Volumes(ctx, labelStore)
	if err != nil {
		return "", err
	}
	for _, store := range stores {
		// An image that was refused has a store, but no facts.
		if store.Labels[labelFact+"version"] != "" {
			candidates = append(candidates, store.Labels[labelStore])
		}
	}
	names, err := b.Engine.ImageNames(ctx)
	if err != nil {
		return "", err
	}
	for _, ref := range append(candidates, slices.DeleteFunc(names, func(name string) bool { return !nodeImageName.MatchString(name) })...) {
		if image, err := b.Engine.Image(ctx, ref); err == nil && image.Architecture == b.Architecture {
			return ref, nil
		} else if err != nil && !errors.Is(err, failure.ErrNotFound) {
			return "", err
		}
	}
	return "", nil
}
