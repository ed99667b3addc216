package yamldoc

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// These leave each of 200 nodes 500 values and 20 KiB of text.
const (
	maxValues        = 100_000
	maxExpandedBytes = 4 << 20
)

// checkExpansion walks the document as a decoder would and gives up at the
// limits, so an alias bomb costs no more than the largest honest file.
func checkExpansion(root *yaml.Node) []Fault {
	walk := expansion{open: map[*yaml.Node]bool{}}
	return walk.visit(root, 0)
}

type expansion struct {
	values, bytes int
	// open holds the anchored nodes that the walk is inside.
	open map[*yaml.Node]bool
}

// visit blames aliasLine, the line of the outermost alias, if it is inside one.
func (e *expansion) visit(n *yaml.Node, aliasLine int) []Fault {
	if n.Kind == yaml.AliasNode {
		if e.open[n.Alias] {
			return []Fault{{n.Line, "this alias is inside its own anchor"}}
		}
		if aliasLine == 0 {
			aliasLine = n.Line
		}
		n = n.Alias
	}
	e.values++
	e.bytes += len(n.Value)
	if e.values > maxValues || e.bytes > maxExpandedBytes {
		if aliasLine == 0 {
			return []Fault{{n.Line, fmt.Sprintf("the file holds more than %d values", maxValues)}}
		}
		return []Fault{{aliasLine, fmt.Sprintf("aliases expand the file to more than %d values or %d MiB", maxValues, maxExpandedBytes>>20)}}
	}
	if n.Anchor != "" {
		e.open[n] = true
		defer delete(e.open, n)
	}
	for _, child := range n.Content {
		if faults := e.visit(child, aliasLine); faults != nil {
			return faults
		}
	}
	return nil
}

// Budget holds several texts to the limits of one file. The zero value is full.
type Budget struct{ walk expansion }

// Spend charges for the documents in text if they may have aliases, and
// reports whether they fit. A syntax error is left for the text's own reader.
func (b *Budget) Spend(text string) bool {
	if !strings.Contains(text, "&") || !strings.Contains(text, "*") {
		return true
	}
	b.walk.open = map[*yaml.Node]bool{}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return true
		}
		if b.walk.visit(&document, 0) != nil {
			return false
		}
	}
}
