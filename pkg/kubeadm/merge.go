package kubeadm

import (
	"fmt"

	"github.com/kjoin/kjoin/pkg/internal/patch"
)

var certSANs = []string{"apiServer", "certSANs"}

// merge applies a merge patch. A list in it replaces the document's, except that
// arguments merge by name and certSANs are appended.
func (r *renderer) merge(d *document, c change, version string) error {
	for _, path := range argPaths[d.kind] {
		if err := r.mergeArgs(d, c, path, version); err != nil {
			return fmt.Errorf("%s: %w", dotted(path), err)
		}
	}
	if d.kind == clusterKind {
		names, err := patch.Convert[[]string](patch.Take(c.fields, certSANs...))
		if err != nil {
			r.warnf("%s: %s has no effect: it must be a list of strings", c.name, dotted(certSANs))
		} else {
			d.addStrings(certSANs, names...)
		}
	}
	d.recordNulls(c.fields, nil)
	var err error
	d.tree, err = patch.Merge(d.tree, c.fields)
	return err
}

// mergeArgs moves the arguments at path from the change to the document.
func (r *renderer) mergeArgs(d *document, c change, path []string, version string) error {
	value := patch.Get[patch.Value](c.fields, path...)
	if value == nil && version == v1beta3 {
		// In kind, a null clears v1beta3's map and leaves v1beta4's list.
		return nil
	}
	patch.Take(c.fields, path...)
	changes, err := readArgs(value)
	if err != nil || len(changes) == 0 {
		return err
	}
	if _, isMap := value.(patch.Object); isMap && c.apiVersion == v1beta4 {
		r.warnf("%s: %s has no effect: v1beta4 takes a list of name and value, not a map; remove the apiVersion to use either",
			c.name, dotted(path))
		return nil
	}
	merged, seen := d.args(path), map[string]bool{}
	for _, each := range changes {
		switch {
		case each.unset:
			merged, d.removed[dotted(path, each.Name)] = merged.without(each.Name), true
		case seen[each.Name]:
			merged = append(merged, each)
		default:
			merged = merged.set(each.Name, each.Value)
		}
		seen[each.Name] = true
	}
	d.setArgs(path, merged)
	return nil
}

// recordNulls marks each field that a merge patch sets to null as removed.
func (d *document) recordNulls(fields patch.Object, path []string) {
	for key, value := range fields {
		switch value := value.(type) {
		case nil:
			d.removed[dotted(path, key)] = true
		case patch.Object:
			d.recordNulls(value, []string{dotted(path, key)})
		}
	}
}
