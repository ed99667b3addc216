// Package patch reads and applies the patches of a config file: YAML and TOML
// merge patches (RFC 7386) and JSON patches (RFC 6902).
package patch

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	kjson "sigs.k8s.io/json"
)

// Value is a piece of a JSON tree: an Object, a List, a string, an int64, a
// float64, a bool or nil. Patches may hold fields that no Go type knows of.
type Value = any

// Object is a JSON object.
type Object = map[string]Value

// List is a JSON array.
type List = []Value

// Convert copies from into a new T by way of JSON. Field names match by case,
// as they do in Kubernetes.
func Convert[T any](from Value) (T, error) {
	data, err := json.Marshal(from)
	if err != nil {
		var zero T
		return zero, err
	}
	return decode[T](data)
}

func decode[T any](data []byte) (T, error) {
	var to T
	err := kjson.UnmarshalCaseSensitivePreserveInts(data, &to)
	return to, err
}

// Get returns the T at path, or the zero T if there is none.
func Get[T any](object Object, path ...string) T {
	var value Value = object
	for _, key := range path {
		parent, _ := value.(Object)
		value = parent[key]
	}
	found, _ := value.(T)
	return found
}

// Set puts value at path, and creates any missing parent object.
func Set(object Object, value Value, path ...string) {
	last := len(path) - 1
	for _, key := range path[:last] {
		child, _ := object[key].(Object)
		if child == nil {
			child = Object{}
			object[key] = child
		}
		object = child
	}
	object[path[last]] = value
}

// Take removes the value at path and returns it, or nil if there was none.
func Take(object Object, path ...string) Value {
	last := len(path) - 1
	parent := Get[Object](object, path[:last]...)
	value := parent[path[last]]
	delete(parent, path[last])
	return value
}

// Merge returns target with a merge patch applied. It changes neither.
func Merge(target, changes Object) (Object, error) {
	before, targetErr := json.Marshal(target)
	difference, err := json.Marshal(changes)
	if err := errors.Join(targetErr, err); err != nil {
		return nil, err
	}
	after, err := jsonpatch.MergePatch(before, difference)
	if err != nil {
		return nil, fmt.Errorf("merge: %w", err)
	}
	return decode[Object](after)
}

// Keys returns the keys of a map in order.
func Keys[V any](m map[string]V) []string {
	return slices.Sorted(maps.Keys(m))
}

// MaxWork is about a second of patching. Its unit is roughly one byte of a document, patched once.
const MaxWork = 6 << 20

// ParsingWork estimates the work of reading a patch.
func ParsingWork(text string) int { return 100 + 2*len(text) }

// Work estimates the work of merging fields into a target, or of applying operations to it. Each
// operation encodes the whole document, and merging lists takes time that grows with the square of their length.
func Work(target, fields Object, operations []Operation) (int, error) {
	tree, treeErr := json.Marshal(target)
	merged, mergedErr := json.Marshal(fields)
	applied, err := json.Marshal(operations)
	size := len(tree) + len(merged) + len(applied)
	return max(1, len(operations))*size + (size/64)*(size/64), errors.Join(treeErr, mergedErr, err)
}
