package config

import (
	"fmt"
	"reflect"

	"go.yaml.in/yaml/v3"

	"github.com/kjoin/kjoin/pkg/internal/yamldoc"
)

// decoder fills a Cluster from YAML nodes. The YAML library's own decoder
// refuses quoted numbers, and its errors omit the field's path and quote its
// value, which may be a password.
type decoder struct {
	// kindSchema is set under kind's apiVersion, which lacks kjoin's fields.
	kindSchema bool
	found      problems
	lines      map[field]int
	// failed holds the fields that have been reported. They stay empty,
	// so validation errors about them are dropped.
	failed map[field]bool
}

func (d *decoder) failf(line int, at field, format string, args ...any) {
	d.failed[at] = true
	d.found = append(d.found, Problem{line, string(at), fmt.Sprintf(format, args...)})
}

func (d *decoder) addFaults(at field, faults []yamldoc.Fault) {
	for _, fault := range faults {
		d.found = append(d.found, Problem{fault.Line, string(at), fault.Message})
	}
}

// addWithLines adds the problems that validation found, each with the line of
// its field or else of its nearest parent.
func (d *decoder) addWithLines(found problems) {
	for _, p := range found {
		reported := false
		for at := field(p.Field); at != ""; at = at.parent() {
			reported = reported || d.failed[at]
			if p.Line == 0 {
				p.Line = d.lines[at]
			}
		}
		if !reported {
			d.found = append(d.found, p)
		}
	}
}

func (d *decoder) decode(n *yaml.Node, out reflect.Value, at field) {
	line := n.Line
	n = yamldoc.Follow(n)
	if yamldoc.IsNull(n) {
		return
	}
	if out.Kind() == reflect.Pointer {
		out.Set(reflect.New(out.Type().Elem()))
		out = out.Elem()
	}
	switch kind := out.Kind(); {
	case kind == reflect.Struct && n.Kind == yaml.MappingNode:
		d.decodeStruct(n, out, at)
	case kind == reflect.Struct && n.Kind == yaml.ScalarNode && hasShortForm(out.Type()):
		d.decode(n, out.Field(0), at)
	case kind == reflect.Map && n.Kind == yaml.MappingNode:
		d.decodeMap(n, out, at)
	case kind == reflect.Slice && n.Kind == yaml.SequenceNode:
		d.decodeList(n, out, at)
	default:
		if message := decodeScalar(n, out); message != "" {
			d.failf(line, at, "%s", message)
		}
	}
}

func (d *decoder) decodeStruct(n *yaml.Node, out reflect.Value, at field) {
	known := schemaFields[out.Type()]
	entries, faults := yamldoc.Entries(n)
	d.addFaults(at, faults)
	for _, entry := range entries {
		f, ok := known.byName[entry.Key]
		if !ok {
			d.unknownKey(entry, out.Type(), at)
			continue
		}
		child := at.child(entry.Key)
		if !d.enter(entry, child) {
			continue
		}
		if d.kindSchema && isKjoinOnly(f) {
			// Not failf: the value is read all the same, to report its problems too.
			d.found = append(d.found, Problem{entry.Line, string(child), "kind has no such field; to use it, switch apiVersion to " + APIVersion})
		}
		d.decode(entry.Value, out.FieldByIndex(f.Index), child)
	}
}

func (d *decoder) decodeMap(n *yaml.Node, out reflect.Value, at field) {
	out.Set(reflect.MakeMap(out.Type()))
	entries, faults := yamldoc.Entries(n)
	d.addFaults(at, faults)
	for _, entry := range entries {
		if child := at.key(entry.Key); d.enter(entry, child) {
			value := reflect.New(out.Type().Elem()).Elem()
			d.decode(entry.Value, value, child)
			out.SetMapIndex(reflect.ValueOf(entry.Key), value)
		}
	}
}

// enter records the line of a key. It reports a duplicate key and returns false.
func (d *decoder) enter(entry yamldoc.Entry, at field) bool {
	if entry.FirstLine != 0 {
		d.found = append(d.found, Problem{entry.Line, string(at), fmt.Sprintf("is already set on line %d", entry.FirstLine)})
		return false
	}
	d.lines[at] = entry.Line
	return true
}

func (d *decoder) decodeList(n *yaml.Node, out reflect.Value, at field) {
	if at == "nodes" && len(n.Content) > MaxNodes {
		d.failf(d.lines[at], at, tooManyNodes, len(n.Content), MaxNodes)
		return
	}
	// Not nil even when empty: "dnsSearch: []" differs from no dnsSearch.
	out.Set(reflect.MakeSlice(out.Type(), 0, len(n.Content)))
	for _, item := range n.Content {
		// kind skips a dash with nothing after it.
		if yamldoc.IsNull(item) {
			continue
		}
		i := out.Len()
		out.SetLen(i + 1)
		d.lines[at.index(i)] = item.Line
		d.decode(item, out.Index(i), at.index(i))
	}
}
