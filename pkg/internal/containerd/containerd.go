// Package containerd turns a resolved cluster into containerd's settings. It
// does no I/O.
package containerd

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// HostsDir is the folder in a node for Output.HostFiles. Users often mount
// their own folder over containerd's default, /etc/containerd/certs.d.
const HostsDir = nodefs.RegistryHosts

// Input describes the nodes that run one image.
type Input struct {
	// Cluster is resolved: its registries hold PEM text and passwords.
	Cluster *config.Cluster
	// SandboxImage is the pause image. Empty keeps containerd's default.
	SandboxImage  string
	Rootless      bool
	LocalRegistry *LocalRegistry
	PullCache     *PullCache
}

// LocalRegistry is the registry that runs beside the cluster.
type LocalRegistry struct {
	// Host is how image names spell it, such as "localhost:5001".
	Host string
	// Endpoint is the URL at which nodes reach it.
	Endpoint string
}

// Output is containerd's settings.
type Output struct {
	// Config is config.toml. It holds the registries' passwords.
	Config []byte
	// HostFiles are keyed by their paths under HostsDir, such as "host:port/hosts.toml".
	HostFiles map[string][]byte
	// Caches are those that the settings expect at Input.PullCache.
	Caches   []Cache
	Warnings []string
}

// Render returns containerd's settings. Its errors match failure.ErrInvalid.
func Render(in Input) (Output, error) {
	r := &renderer{Input: in}
	if err := r.render(); err != nil {
		return Output{}, failure.Errorf(failure.ErrInvalid, "%w", err)
	}
	return r.out, nil
}

func (r *renderer) render() (err error) {
	if r.tree, err = patch.Convert[patch.Object](baseConfig(r.Input)); err != nil {
		return err
	}
	if err := r.applyPatches(); err != nil {
		return err
	}
	if err := r.addRegistries(); err != nil {
		return err
	}
	r.disableUnusedPlugins()
	r.setStatsPeriod()
	r.pullLocally()
	r.out.Config, err = encode(r.tree)
	return err
}

// renderer holds the config while it is worked on.
type renderer struct {
	Input
	tree patch.Object
	// tls has the settings that patches give hosts.
	tls map[string]tlsSettings
	out Output
	// work is what patching has cost so far; see patch.MaxWork.
	work int
}

func (r *renderer) warnf(format string, args ...any) {
	r.out.Warnings = append(r.out.Warnings, fmt.Sprintf(format, args...))
}

func (r *renderer) applyPatches() error {
	for i, text := range r.Cluster.ContainerdConfigPatches {
		name := fmt.Sprintf("containerdConfigPatches[%d]", i)
		if err := r.merge(name, text); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	for i, text := range r.Cluster.ContainerdConfigPatchesJSON6902 {
		if err := r.applyJSON6902(text); err != nil {
			return fmt.Errorf("containerdConfigPatchesJSON6902[%d]: %w", i, err)
		}
	}
	return nil
}

func (r *renderer) merge(name, text string) error {
	changes, err := patch.ParseTOML(text)
	if err == nil {
		err = r.spend(text, changes, nil)
	}
	if err != nil {
		return err
	}
	if version := patch.Get[int64](changes, "version"); version != 0 && version != configVersion {
		r.warnf("%s has no effect: it is for config version %d, and the nodes use version %d", name, version, configVersion)
		return nil
	}
	delete(changes, "version")
	for _, plugin := range patch.Keys(patch.Get[patch.Object](changes, "plugins")) {
		if !strings.Contains(plugin, ".") {
			r.warnf("%s: config version %d does not know [plugins.%s]; name the plugin in full and in quotes, as in [plugins.%q]",
				name, configVersion, plugin, criPlugin)
		}
	}
	r.tree, err = patch.Merge(r.tree, changes)
	return err
}

func (r *renderer) applyJSON6902(text string) error {
	operations, err := patch.ParseJSON6902(text)
	if err != nil {
		return err
	}
	if err := r.spend(text, nil, operations); err != nil {
		return err
	}
	r.tree, err = patch.Apply(r.tree, operations...)
	return err
}

// spend counts the work of one patch, and fails when the patches have taken too much.
func (r *renderer) spend(text string, fields patch.Object, operations []patch.Operation) error {
	work, err := patch.Work(r.tree, fields, operations)
	if r.work += work + patch.ParsingWork(text); r.work > patch.MaxWork {
		return errors.New("the containerd patches are too many or too large to apply; merge them into a few")
	}
	return err
}

// plainLine is a table's header or a setting whose quoted parts need no escapes.
var plainLine = regexp.MustCompile(`(?m)^(?:[^'"\\\n]*'[^'"\\\n]*')+[^'"\\\n]*$`)

// encode writes config.toml. Strings and keys get double quotes in place of the encoder's single ones,
// since scripts look for lines such as snapshotter = "overlayfs" and [plugins."io.containerd.grpc.v1.cri"].
func encode(tree patch.Object) ([]byte, error) {
	text, err := toml.Marshal(tree)
	if err != nil {
		return nil, fmt.Errorf("containerd's config after its patches: %w", err)
	}
	requote := func(line []byte) []byte { return bytes.ReplaceAll(line, []byte("'"), []byte(`"`)) }
	return plainLine.ReplaceAllFunc(text, requote), nil
}
