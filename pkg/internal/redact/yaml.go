package redact

import (
	"errors"
	"io"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kjoin/kjoin/pkg/internal/yamldoc"
)

// YAML hides the secrets in YAML or JSON documents, which stay valid. Text
// without secrets is returned unchanged, and text that does not parse is hidden whole.
func YAML(text string) string {
	var documents []*yaml.Node
	walk := yamlWalk{hidden: map[*yaml.Node]bool{}}
	decoder := yaml.NewDecoder(strings.NewReader(yamldoc.FromJSON(text)))
	for {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return Placeholder
		}
		walk.visit(document)
		documents = append(documents, document)
	}
	if !walk.changed {
		return text
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for _, document := range documents {
		if encoder.Encode(document) != nil {
			return Placeholder
		}
	}
	if encoder.Close() != nil {
		return Placeholder
	}
	return out.String()
}

type yamlWalk struct {
	changed bool
	// hidden holds the nodes that hide has seen, since aliases may form a cycle.
	hidden map[*yaml.Node]bool
}

func (w *yamlWalk) visit(n *yaml.Node) {
	for _, text := range []*string{&n.Value, &n.HeadComment, &n.LineComment, &n.FootComment} {
		if safe := String(*text); safe != *text {
			*text, w.changed = safe, true
		}
	}
	if n.Kind == yaml.MappingNode {
		named := namesSecret(n)
		for i := 0; i+1 < len(n.Content); i += 2 {
			if key := n.Content[i].Value; secretKey.MatchString(key) || named && key == "value" {
				w.hide(n.Content[i+1])
			}
		}
	}
	for _, child := range n.Content {
		w.visit(child)
	}
}

// namesSecret recognises an argument, {name: token, value: ...}, and a JSON
// patch operation, {path: /auth/password, value: ...}.
func namesSecret(mapping *yaml.Node) bool {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i].Value, mapping.Content[i+1].Value
		// A path may end in the index of a list.
		if (key == "name" || key == "path") && secretKey.MatchString(path.Base(strings.TrimRight(value, "/-0123456789"))) {
			return true
		}
	}
	return false
}

// hide leaves a mapping alone: under bootstrapToken, only the token is secret.
func (w *yamlWalk) hide(n *yaml.Node) {
	if w.hidden[n] {
		return
	}
	w.hidden[n] = true
	switch {
	case n.Kind == yaml.AliasNode:
		w.hide(n.Alias)
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			w.hide(item)
		}
	case n.Kind == yaml.ScalarNode && !harmless.MatchString(n.Value) && n.ShortTag() != "!!null" && n.ShortTag() != "!!bool":
		n.Value, n.Tag, n.Style = Placeholder, "!!str", yaml.DoubleQuotedStyle
		w.changed = true
	}
}
