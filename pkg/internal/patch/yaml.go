package patch

import (
	"errors"
	"fmt"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/internal/yamldoc"
)

// Limits on one patch, far above what real ones need.
const (
	maxDocuments = 100
	maxDepth     = 64
	// maxBytes limits a document, as JSON, after a JSON 6902 operation.
	maxBytes = 1 << 20
)

var errTooDeep = fmt.Errorf("nested more than %d levels deep", maxDepth)

// Document is one YAML document of a kubeadm merge patch.
type Document struct {
	// Kind and APIVersion say what it applies to. Either may be empty.
	Kind, APIVersion string
	// Fields holds the other fields. It omits metadata, which kubeadm's documents lack.
	Fields Object
}

// ParseMerge returns the documents of a kubeadm merge patch that are not empty.
func ParseMerge(text string) ([]Document, error) {
	parts := strings.Split("\n"+text, "\n---")
	if len(parts) > maxDocuments {
		return nil, fmt.Errorf("more than %d documents", maxDocuments)
	}
	var documents []Document
	budget, lines := new(yamldoc.Budget), 0
	for _, part := range parts {
		// As in kind, the rest of a line that starts with --- is dropped.
		_, body, _ := strings.Cut(part, "\n")
		// Blank lines keep the line numbers in errors those of the whole text.
		data, err := yamlToJSON(strings.Repeat("\n", lines)+body, budget)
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
	if tooDeep(fields, maxDepth) {
		return Document{}, errTooDeep
	}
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

// yamlToJSON reads YAML 1.1, as kind and kubeadm do. yaml.v3 first measures
// the text, because it can parse without expanding aliases.
func yamlToJSON(text string, budget *yamldoc.Budget) ([]byte, error) {
	var root yamlv3.Node
	if err := yamlv3.Unmarshal([]byte(text), &root); err != nil {
		return nil, err
	}
	if faults := budget.Spend(&root); faults != nil {
		return nil, errors.New(faults[0].Message)
	}
	return yaml.YAMLToJSON([]byte(text))
}
