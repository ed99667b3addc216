package config

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/internal/suggest"
	"github.com/kjoin/kjoin/pkg/internal/yamldoc"
)

// structFields are the keys of one struct of the schema.
type structFields struct {
	names  []string
	byName map[string]reflect.StructField
}

// schemaFields holds the keys of each struct. fieldLocations says where each key is
// valid, such as "under networking".
var schemaFields, fieldLocations = indexSchema()

func indexSchema() (fields map[reflect.Type]structFields, locations map[string][]string) {
	fields, locations = map[reflect.Type]structFields{}, map[string][]string{}
	var visit func(t reflect.Type, location string)
	visit = func(t reflect.Type, location string) {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if _, seen := fields[t]; seen || t.Kind() != reflect.Struct {
			return
		}
		known := structFields{byName: map[string]reflect.StructField{}}
		for f := range t.Fields() {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			if name == "-" {
				continue
			}
			known.names = append(known.names, name)
			known.byName[name] = f
			locations[name] = append(locations[name], location)
			visit(f.Type, "under "+name)
		}
		fields[t] = known
	}
	visit(reflect.TypeFor[Cluster](), "at the top level")
	return fields, locations
}

// isKjoinOnly reports whether a field is missing from kind's schema.
func isKjoinOnly(f reflect.StructField) bool { return f.Tag.Get("kjoin") == "own" }

// hasShortForm reports whether a text alone may stand for a struct, as the value of its first field.
func hasShortForm(t reflect.Type) bool { return t.Field(0).Tag.Get("kjoin") == "short" }

// keyName stops where a value may begin, as in "{password:secret}".
var keyName = regexp.MustCompile(`^[\pL\pN_./-]{0,60}`)

// unknownKey reports a key that the struct lacks, with the likely cause.
func (d *decoder) unknownKey(entry yamldoc.Entry, in reflect.Type, at field) {
	names := schemaFields[in].names
	name := keyName.FindString(entry.Key)
	closest := suggest.Closest(name, names)
	message := "unknown field"
	switch {
	case strings.Contains(entry.Key, "\u00a0"):
		message = "has a no-break space (U+00A0); YAML needs plain spaces"
	case slices.Contains(names, name):
		message = `unknown field; write "` + name + `: " with a colon and a space before the value`
	case fieldLocations[name] != nil:
		message, closest = "unknown field here; it belongs "+strings.Join(fieldLocations[name], " or "), ""
	case closest != "":
		message += "; did you mean " + quote(closest) + "?"
	case name == "", in == reflect.TypeFor[Registry]() && yamldoc.IsNull(entry.Value):
		// In "{password: one,two}", the password's second half is a key.
		d.failf(entry.Line, at, "has an unknown field; put quotes around a value with punctuation in it")
		return
	}
	if closest != "" {
		d.failed[at.child(closest)] = true
	}
	d.failf(entry.Line, at.child(name), "%s", message)
}
