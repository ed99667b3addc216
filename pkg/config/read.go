package config

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/yamldoc"
)

// ReadFile reads the file at path as [Read] does. It also makes the paths of
// images, manifests and charts absolute, since those start at the file's folder.
func ReadFile(path string) (*Cluster, error) {
	file, err := os.Open(path) //nolint:gosec // the caller chooses the file
	if err != nil {
		return nil, failure.Errorf(failure.ErrInvalid, "read config: %w", err)
	}
	defer file.Close()
	c, err := Read(file)
	folder := filepath.Dir(path)
	// /dev/stdin and a shell's <(...) are in no folder of the user's.
	if err != nil || folder == "/dev" || filepath.Base(folder) == "fd" {
		return c, err
	}
	var found problems
	c.resolveStack(&found, folder)
	return c, found.err()
}

// Read decodes a config in YAML or JSON and corrects its spelling, such as
// "role: Worker". It applies no defaults and opens no other file. What is
// wrong with the config comes back as an [*Error] that lists all of it.
func Read(r io.Reader) (*Cluster, error) {
	data, err := io.ReadAll(io.LimitReader(r, yamldoc.MaxBytes+1))
	if err != nil {
		return nil, failure.Errorf(failure.ErrInvalid, "read config: %w", err)
	}
	d := &decoder{lines: map[field]int{}, failed: map[field]bool{}}
	root, faults := yamldoc.Parse(data)
	d.addFaults("", faults)
	if root == nil || !d.header(root) {
		return nil, d.found.err()
	}

	c := new(Cluster)
	d.decode(root, reflect.ValueOf(c).Elem(), "")
	c.normalize()

	defaulted := c.clone()
	defaulted.applyDefaults()
	d.addWithLines(defaulted.validate())
	if len(d.found) > 0 {
		slices.SortStableFunc(d.found, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
		return nil, d.found.err()
	}
	return c, nil
}

// header checks kind and apiVersion. It returns false for another type of file,
// such as a Pod manifest, in which every field would be reported.
func (d *decoder) header(root *yaml.Node) bool {
	const start = "a config starts with \"kind: " + Kind + "\" and \"apiVersion: " + APIVersion + "\""
	if root.Kind != yaml.MappingNode {
		d.failf(root.Line, "", "the file holds %s; %s", shape(root), start)
		return false
	}
	kind, version := lookUp(root, "kind"), lookUp(root, "apiVersion")
	d.kindSchema = canonical(version.Value, apiVersions) == KindAPIVersion

	knownKind, knownVersion := canonical(kind.Value, kinds) == Kind, slices.Contains(apiVersions, canonical(version.Value, apiVersions))
	switch {
	case kind.Value == "":
		d.failf(kind.Line, "kind", "is required: %s", Kind)
	case !knownKind:
		d.failf(kind.Line, "kind", "must be %s, not %s", Kind, quote(kind.Value))
	}
	switch {
	case version.Value == "":
		d.failf(version.Line, "apiVersion", "is required: %s", oneOf(apiVersions))
	case !knownVersion:
		d.failf(version.Line, "apiVersion", "%s", notOneOf(version.Value, apiVersions))
	}
	return knownKind || knownVersion || kind.Value == ""
}

// lookUp returns the value of a key, or an empty one at the mapping's line.
func lookUp(mapping *yaml.Node, key string) *yaml.Node {
	entries, _ := yamldoc.Entries(mapping) // decoding reports the faults
	for _, entry := range entries {
		if entry.Key == key {
			return yamldoc.Follow(entry.Value)
		}
	}
	return &yaml.Node{Line: mapping.Line}
}
