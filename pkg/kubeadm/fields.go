package kubeadm

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"strings"

	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// fieldCheck finds the fields of a document that would be ignored.
type fieldCheck struct {
	document *document
	release  release
	// version is the API version of the patch that was applied last.
	version  string
	problems []string
}

// checkFields describes each field that would be ignored, unless an earlier
// call has checked it.
func (r *renderer) checkFields(d *document, version string) []string {
	check := fieldCheck{document: d, release: r.release, version: version}
	d.checked["kind"], d.checked["apiVersion"], d.checked["metadata"] = true, true, true
	check.value(d.tree, schemas[d.kind].fields, "")
	return check.problems
}

func (f *fieldCheck) value(value patch.Value, of reflect.Type, at string) {
	for of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	if reflect.PointerTo(of).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return
	}
	switch value := value.(type) {
	case patch.Object:
		if of.Kind() == reflect.Struct {
			f.object(value, jsonFields(of), at)
		}
	case patch.List:
		if of.Kind() == reflect.Slice {
			for _, item := range value {
				f.value(item, of.Elem(), at+"[]")
			}
		}
	}
}

func (f *fieldCheck) object(object patch.Object, fields map[string]reflect.StructField, at string) {
	d := f.document
	for _, key := range patch.Keys(object) {
		name := strings.TrimPrefix(at+"."+key, ".")
		field, known := fields[key]
		only, since := field.Tag.Get("only"), schemas[d.kind].since[name]
		switch {
		case d.checked[name]:
		case !known:
			// The field stays in the document, since a later release may know it.
			if hint := didYouMean(key, patch.Keys(fields)); hint != "" || f.release <= newestRelease {
				f.ignored(name, d.kind+" has no such field"+hint)
			}
		case only != "" && only != path.Base(f.version):
			f.ignored(name, f.otherVersion(only))
			delete(object, key)
			// In kind, such a patch leaves kubeadm's default.
			d.removed[name] = true
			continue
		case f.release < since:
			f.ignored(name, fmt.Sprintf("it needs Kubernetes %s, and this is %s", since, f.release))
		}
		d.checked[name] = true
		if known {
			f.value(object[key], field.Type, name)
		}
	}
}

func (f *fieldCheck) otherVersion(only string) string {
	switch {
	case f.version == v1beta4:
		return "v1beta4 has it under timeouts, in " + initKind + " and " + joinKind
	case f.release < kubeadmTakesV1beta4:
		return fmt.Sprintf("it is a field of %s, which needs Kubernetes %s", only, kubeadmTakesV1beta4)
	default:
		return fmt.Sprintf("it is a field of %s, and the patch is read as v1beta3; make it a patch for %s", only, v1beta4)
	}
}

func (f *fieldCheck) ignored(name, reason string) {
	f.problems = append(f.problems, fmt.Sprintf("%s would ignore %s: %s", schemas[f.document.kind].reader, name, reason))
}

// jsonFields returns the fields of a struct by their names in JSON.
func jsonFields(of reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for field := range of.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous:
			maps.Copy(fields, jsonFields(field.Type))
		case name != "" && name != "-":
			fields[name] = field
		}
	}
	return fields
}
