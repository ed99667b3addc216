package kubeconfig

import "slices"

const currentContext = "current-context"

// sections are the three lists in which an entry has an item.
var sections = []struct {
	list, body string
	// managed are the fields that refresh sets, and those that kubectl rejects
	// in combination with them.
	managed []string
}{
	{"clusters", "cluster", []string{
		"server", "tls-server-name", "certificate-authority-data", "certificate-authority", "insecure-skip-tls-verify",
	}},
	{"contexts", "context", nil},
	{"users", "user", []string{"client-certificate-data", "client-key-data", "client-certificate", "client-key"}},
}

func named(name string) func(object) bool {
	return func(item object) bool { return fromJSON[string](item["name"]) == name }
}

func (d *document) has(name string) bool {
	return slices.ContainsFunc(slices.Concat(d.lists["clusters"], d.lists["contexts"], d.lists["users"]), named(name))
}

// put adds or replaces the named entry. It must be the only entry in from.
func (d *document) put(from *document, name string) {
	for key, list := range d.lists {
		if i := slices.IndexFunc(list, named(name)); i >= 0 {
			list[i] = from.lists[key][0]
		} else {
			d.lists[key] = append(list, from.lists[key][0])
		}
	}
}

// refresh is like put, but it sets only the managed fields of items that exist.
func (d *document) refresh(from *document, name string) {
	for _, s := range sections {
		i := slices.IndexFunc(d.lists[s.list], named(name))
		if i < 0 {
			continue
		}
		item := d.lists[s.list][i]
		body, fresh := fromJSON[object](item[s.body]), fromJSON[object](from.lists[s.list][0][s.body])
		if body == nil {
			continue
		}
		for _, field := range s.managed {
			if body[field] = fresh[field]; body[field] == nil {
				delete(body, field)
			}
		}
		item[s.body] = toJSON(body)
	}
}

func (d *document) remove(name string) {
	for key, list := range d.lists {
		d.lists[key] = slices.DeleteFunc(list, named(name))
	}
	if fromJSON[string](d.fields[currentContext]) == name {
		d.setCurrent("")
	}
}

func (d *document) setCurrent(name string) { d.fields[currentContext] = toJSON(name) }
