package kubeconfig

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"
)

// object is a JSON object whose values are not decoded.
type object map[string]json.RawMessage

// document is a kubeconfig that clientcmd accepts. Its content stays raw JSON,
// because clientcmd's types drop unknown fields and sort entries by name.
type document struct {
	original []byte
	fields   object
	// lists holds the decoded clusters, contexts and users.
	lists map[string][]object
}

func parseDocument(data []byte) (*document, error) {
	if _, err := clientcmd.Load(data); err != nil {
		return nil, err
	}
	d := &document{original: data, lists: map[string][]object{}}
	if err := yaml.Unmarshal(data, &d.fields); err != nil {
		return nil, err
	}
	if len(d.fields) == 0 {
		d.fields = object{"apiVersion": toJSON("v1"), "kind": toJSON("Config")}
	}
	for _, s := range sections {
		d.lists[s.list] = fromJSON[[]object](d.fields[s.list])
	}
	return d, nil
}

// json returns the content with sorted keys, so that two results can be compared.
func (d *document) json() json.RawMessage {
	for key, list := range d.lists {
		if list != nil {
			d.fields[key] = toJSON(list)
		}
	}
	return toJSON(d.fields)
}

// aroundFirstDocument captures what clientcmd does not read in a YAML file: the
// comments at the top, and everything after the first document.
var aroundFirstDocument = regexp.MustCompile(
	`\A\x{FEFF}?((?:\s*#.*\n)*)(?:\s*[#%].*\n)*\s*(?:---)?(?s:.*?)((?m:^)(?:---|\.\.\.)(?:\s(?s:.*))?)?\z`)

// encode returns the file's new content. A JSON file stays JSON.
func (d *document) encode() ([]byte, error) {
	if len(fromJSON[object](d.original)) > 0 {
		data, err := json.MarshalIndent(d.json(), "", "  ")
		return append(data, '\n'), err
	}
	data, err := yaml.JSONToYAML(d.json())
	newline := []byte("\n")
	around := aroundFirstDocument.FindSubmatch(slices.Concat(bytes.TrimSuffix(d.original, newline), newline))
	return slices.Concat(around[1], data, around[2]), err
}

// toJSON cannot fail: every raw value in a document comes from a JSON encoder.
func toJSON[T string | object | []object](value T) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

// fromJSON returns the zero value if data is absent, null or not JSON.
func fromJSON[T string | object | []object](data []byte) (value T) {
	_ = json.Unmarshal(data, &value)
	return value
}
