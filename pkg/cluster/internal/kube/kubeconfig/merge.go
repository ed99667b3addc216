package kubeconfig

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

const currentContext = "current-context"

// section is one of the three lists that an entry has an item in.
type section struct {
	list, body string
	// managed are the fields that refresh sets, and those that kubectl rejects
	// beside them.
	managed []string
}

var sections = []section{
	{"clusters", "cluster", []string{
		"server", "tls-server-name", "certificate-authority-data", "certificate-authority", "insecure-skip-tls-verify",
	}},
	{"contexts", "context", nil},
	{"users", "user", []string{"client-certificate-data", "client-key-data", "client-certificate", "client-key"}},
}

// item returns the named item of a section, or nil.
func (d *document) item(s section, name string) *yaml.Node {
	if list := get(d.root, s.list); list != nil {
		for _, item := range list.Content {
			if holds(item, "name", name) {
				return item
			}
		}
	}
	return nil
}

func (d *document) has(name string) bool {
	return slices.ContainsFunc(sections, func(s section) bool { return d.item(s, name) != nil })
}

// put copies the named entry from another document, over any that d has.
func (d *document) put(from *document, name string) {
	for _, s := range sections {
		item := from.item(s, name)
		if old := d.item(s, name); old != nil {
			old.Content = item.Content
			continue
		}
		list := get(d.root, s.list)
		if list == nil || len(list.Content) == 0 {
			// kubectl writes an empty list as null or [].
			list = &yaml.Node{Kind: yaml.SequenceNode}
			set(d.root, s.list, list)
		}
		list.Content = append(list.Content, item)
	}
}

// refresh copies the managed fields into the items that d has, and reports
// whether any differed.
func (d *document) refresh(from *document, name string) (changed bool) {
	for _, s := range sections {
		body, fresh := get(d.item(s, name), s.body), get(from.item(s, name), s.body)
		if body == nil || body.Kind != yaml.MappingNode {
			continue
		}
		for _, field := range s.managed {
			if value := get(fresh, field); value == nil {
				changed = unset(body, field) || changed
			} else if !holds(body, field, value.Value) {
				set(body, field, value)
				changed = true
			}
		}
	}
	return changed
}

func (d *document) remove(name string) (changed bool) {
	changed = d.has(name)
	for _, s := range sections {
		if list := get(d.root, s.list); list != nil {
			list.Content = slices.DeleteFunc(list.Content, func(item *yaml.Node) bool { return holds(item, "name", name) })
		}
	}
	if holds(d.root, currentContext, name) {
		return d.setCurrent("") || changed
	}
	return changed
}

func (d *document) setCurrent(name string) (changed bool) {
	if holds(d.root, currentContext, name) {
		return false
	}
	set(d.root, currentContext, text(name))
	return true
}
