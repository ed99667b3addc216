package patch

import (
	"errors"
	"fmt"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// Limits on one patch, far above what real ones need.
const (
	maxDocuments = 100
	maxDepth     = 64
	// maxBytes is roughly the size as JSON, with aliases expanded.
	maxBytes = 1 << 20
	// valueBytes is charged for each value on top of its text.
	valueBytes = 16
)

var (
	errTooLarge = errors.New("too large once its aliases are expanded")
	errTooDeep  = fmt.Errorf("nested more than %d levels deep", maxDepth)
)

// Document is one YAML document of a kubeadm merge patch.
type Document struct {
	// Kind and APIVersion say what it applies to. Either may be empty.
	Kind, APIVersion string
	// Fields is the rest, without metadata, which no target has.
	Fields Object
}

// CheckMerge says why text is not a kubeadm merge patch, if it is not.
func CheckMerge(text string) error {
	_, err := ParseMerge(text)
	return err
}

// ParseMerge returns the documents of a kubeadm merge patch that are not empty.
func ParseMerge(text string) ([]Document, error) {
	parts := strings.Split("\n"+text, "\n---")
	if len(parts) > maxDocuments {
		return nil, fmt.Errorf("more than %d documents", maxDocuments)
	}
	var documents []Document
	room, lines := budget(maxBytes), 0
	for _, part := range parts {
		// As under kind, the rest of a line that starts with --- is dropped.
		_, body, _ := strings.Cut(part, "\n")
		// Blank lines keep the line numbers in errors those of the whole text.
		data, err := yamlToJSON(strings.Repeat("\n", lines)+body, &room)
		if err != nil {
			return nil, err
		}
		lines += strings.Count(part, "\n") + 1
		fields, err := decode[Object](data)
		if err != nil {
			return nil, errors.New(`want a mapping, such as "kind: ClusterConfiguration" and the fields to change`)
		}
		if len(fields) == 0 {
			continue
		}
		document, err := newDocument(fields)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return documents, nil
}

func newDocument(fields Object) (Document, error) {
	document := Document{Fields: fields}
	// Sorted, so that "kind" wins over "Kind", which kind accepts too.
	for _, key := range Keys(fields) {
		var header *string
		switch strings.ToLower(key) {
		case "kind":
			header = &document.Kind
		case "apiversion":
			header = &document.APIVersion
		default:
			continue
		}
		value := Take(fields, key)
		text, ok := value.(string)
		if !ok && value != nil {
			return Document{}, fmt.Errorf("%s must be a string", key)
		}
		*header = text
	}
	delete(fields, "metadata")
	return document, nil
}

// yamlToJSON reads YAML 1.1, as kind and kubeadm do. The newer parser is only
// there to measure the text, since it can leave aliases unexpanded.
func yamlToJSON(text string, room *budget) ([]byte, error) {
	var root yamlv3.Node
	if err := yamlv3.Unmarshal([]byte(text), &root); err != nil {
		return nil, err
	}
	if err := room.spend(&root, 0); err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON([]byte(text))
}

// budget is the number of bytes that a patch may still expand to.
type budget int

func (b *budget) spend(node *yamlv3.Node, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	if *b -= budget(valueBytes + len(node.Value)); *b < 0 {
		return errTooLarge
	}
	if node.Alias != nil {
		return b.spend(node.Alias, depth+1)
	}
	for _, child := range node.Content {
		if err := b.spend(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
