package yamldoc

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Document is one of a file's documents, as plain UTF-8 for another parser.
type Document struct {
	// Line is where its content starts.
	Line int
	Text string
}

// Split returns the documents of a file that are not empty. It refuses what another
// parser would silently drop: a repeated key, or a document without a "---" before it.
func Split(data []byte) (documents []Document, _ []Fault) {
	text, faults := toText(data)
	if faults != nil {
		return nil, faults
	}
	// Several JSON values in a row, as jq writes them, are no YAML.
	if values := splitJSON(text); len(values) > 1 {
		return values, nil
	}
	var parsed []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, explain(err, text)
		}
		if faults := findRepeatedKey(document); faults != nil {
			return nil, faults
		}
		parsed = append(parsed, document)
	}
	starts := lineStarts(text)
	offset := func(line int) int { return starts[min(line, len(starts))-1] }
	for i, document := range parsed {
		if len(document.Content) == 0 || IsNull(document.Content[0]) {
			continue
		}
		end := len(text)
		if i+1 < len(parsed) {
			end = offset(parsed[i+1].Line)
		}
		documents = append(documents, Document{document.Content[0].Line, text[offset(document.Line):end]})
	}
	return documents, nil
}

// lineStarts returns the offset of each line, as the parser counts lines.
func lineStarts(text string) []int {
	starts := []int{0}
	for at, r := range text {
		if r == '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' {
			starts = append(starts, at+utf8.RuneLen(r))
		}
	}
	return starts
}

// splitJSON returns nil for a text that is anything but JSON values.
func splitJSON(text string) (values []Document) {
	line, counted := 1, 0
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values
		} else if err != nil {
			return nil
		}
		start := int(decoder.InputOffset()) - len(value)
		line, counted = line+strings.Count(text[counted:start], "\n"), start
		values = append(values, Document{line, FromJSON(string(value))})
	}
}

func findRepeatedKey(n *yaml.Node) []Fault {
	lines := map[string]int{}
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.ScalarNode && child.ShortTag() != "!!merge" {
			if first, seen := lines[child.Value]; seen {
				message := fmt.Sprintf(`this key is also on line %d; remove one, or put "---" between two documents`, first)
				return []Fault{{child.Line, message}}
			}
			lines[child.Value] = child.Line
		}
		if faults := findRepeatedKey(child); faults != nil {
			return faults
		}
	}
	return nil
}
