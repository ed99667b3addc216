// Package yamldoc turns the bytes of a file into one YAML document that is
// safe to walk: of bounded size with its aliases expanded, and without cycles.
package yamldoc

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxBytes is the size of the largest file that Parse takes.
const MaxBytes = 1 << 20

// Fault is a reason why a file is not one YAML document.
type Fault struct {
	// Line is 0 for a fault of the whole file.
	Line int
	// Message quotes nothing from the file, which may hold secrets.
	Message string
}

// In returns the fault as an error that starts with FILE:LINE.
func (f Fault) In(file string) error { return fmt.Errorf("%s:%d: %s", file, max(f.Line, 1), f.Message) }

// Parse returns the root of the only document in data, or else the faults.
// Empty documents, as a leading or trailing "---" makes them, do not count.
func Parse(data []byte) (*yaml.Node, []Fault) {
	if len(data) > MaxBytes {
		return nil, []Fault{{Message: "the file is larger than 1 MiB"}}
	}
	text, faults := toText(data)
	if faults != nil {
		return nil, faults
	}
	var root *yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, explain(err, text)
		}
		if len(document.Content) == 0 || IsNull(document.Content[0]) {
			continue
		}
		if root != nil {
			return nil, []Fault{{document.Content[0].Line, "a second document starts here; a file describes one cluster"}}
		}
		root = document.Content[0]
	}
	if root == nil {
		return nil, []Fault{{Message: "the file is empty"}}
	}
	if faults := new(Budget).Spend(root); faults != nil {
		return nil, faults
	}
	return root, nil
}

// Follow returns the node that n stands for, which is n unless it is an alias.
func Follow(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// IsNull reports whether n is null or left out, as in "labels:".
func IsNull(n *yaml.Node) bool {
	n = Follow(n)
	return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null"
}
