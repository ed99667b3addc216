package kubeadm

import (
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// document is one of kubeadm's documents. Its arguments are in the form of a
// list, whatever the API version, until it is encoded.
type document struct {
	kind string
	tree patch.Object
	// removed holds the dotted paths of the fields and arguments that a patch
	// removed. They get kubeadm's default, not kjoin's.
	removed map[string]bool
	// checked holds the paths of the fields that have been checked.
	checked map[string]bool
	// typeError is set while a field has the wrong type. A later patch may correct it.
	typeError error
}

func dotted(path []string, more ...string) string {
	return strings.Join(slices.Concat(path, more), ".")
}

func (d *document) get(path ...string) patch.Value {
	return patch.Get[patch.Value](d.tree, path...)
}

func (d *document) args(path []string) args {
	// Each patch leaves well-formed arguments behind, or fails.
	read, _ := readArgs(d.get(path...))
	return read
}

func (d *document) setArgs(path []string, a args) {
	patch.Set(d.tree, a.asList(), path...)
}

// setDefault sets a field that no patch has set or removed.
func (d *document) setDefault(value patch.Value, path ...string) {
	if d.get(path...) == nil && !d.removed[dotted(path)] {
		patch.Set(d.tree, value, path...)
	}
}

// defaultArg adds an argument that no patch has set or removed.
func (d *document) defaultArg(path []string, name, value string) {
	current := d.args(path)
	if _, set := current.get(name); !set && !d.removed[dotted(path, name)] {
		d.setArgs(path, current.set(name, value))
	}
}

// addStrings appends to the list at path the values that it lacks.
func (d *document) addStrings(path []string, values ...string) {
	list := patch.Get[patch.List](d.tree, path...)
	for _, value := range values {
		if !slices.Contains(list, patch.Value(value)) {
			list = append(list, value)
		}
	}
	if len(list) > 0 {
		patch.Set(d.tree, list, path...)
	}
}
