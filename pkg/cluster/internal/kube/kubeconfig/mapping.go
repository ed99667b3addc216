package kubeconfig

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// find returns the position of key in a mapping, whose content alternates keys
// and values, or -1.
func find(mapping *yaml.Node, key string) int {
	if mapping != nil && mapping.Kind == yaml.MappingNode {
		for i := 0; i+1 < len(mapping.Content); i += 2 {
			if mapping.Content[i].Value == key {
				return i
			}
		}
	}
	return -1
}

func get(mapping *yaml.Node, key string) *yaml.Node {
	i := find(mapping, key)
	if i < 0 {
		return nil
	}
	value := mapping.Content[i+1]
	if value.Kind == yaml.AliasNode {
		return value.Alias
	}
	return value
}

func holds(mapping *yaml.Node, key, want string) bool {
	value := get(mapping, key)
	return value != nil && value.Value == want
}

func set(mapping *yaml.Node, key string, value *yaml.Node) {
	if i := find(mapping, key); i >= 0 {
		mapping.Content[i+1] = value
	} else {
		mapping.Content = append(mapping.Content, text(key), value)
	}
}

func unset(mapping *yaml.Node, key string) (found bool) {
	i := find(mapping, key)
	if i >= 0 {
		mapping.Content = slices.Delete(mapping.Content, i, i+2)
	}
	return i >= 0
}

func text(value string) *yaml.Node {
	node := new(yaml.Node)
	// Encode, which cannot fail for a string, quotes words such as "no" that
	// kubectl's YAML 1.1 parser would take for booleans.
	_ = node.Encode(value)
	return node
}
