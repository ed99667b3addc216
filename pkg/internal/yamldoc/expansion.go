package yamldoc

import (
	"cmp"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits allow each of 200 nodes 500 values and 20 KiB of text.
const (
	maxValues        = 100_000
	maxExpandedBytes = 4 << 20
)

// Budget limits the total size of YAML documents with their aliases expanded.
// The zero value has spent nothing.
type Budget struct {
	values, bytes int
	// ancestors holds the anchored nodes that the walk is inside.
	ancestors map[*yaml.Node]bool
}

// Spend walks a document as a decoder would, and stops with a fault at the
// limits or at a cycle. An alias bomb thus costs no more than a large file.
func (b *Budget) Spend(root *yaml.Node) []Fault {
	b.ancestors = map[*yaml.Node]bool{}
	return b.visit(root, 0)
}

// visit reports a fault at aliasLine, the line of the outermost alias, unless that is 0.
func (b *Budget) visit(n *yaml.Node, aliasLine int) []Fault {
	if n.Kind == yaml.AliasNode {
		if b.ancestors[n.Alias] {
			return []Fault{{n.Line, "an alias is nested inside its own anchor"}}
		}
		n, aliasLine = n.Alias, cmp.Or(aliasLine, n.Line)
	}
	b.values++
	b.bytes += len(n.Value)
	if b.values > maxValues || b.bytes > maxExpandedBytes {
		cause := "aliases expand it to"
		if aliasLine == 0 {
			cause = "it holds"
		}
		return []Fault{{cmp.Or(aliasLine, n.Line), fmt.Sprintf("the YAML is too large: %s more than %d values or %d MiB", cause, maxValues, maxExpandedBytes>>20)}}
	}
	if n.Anchor != "" {
		b.ancestors[n] = true
		defer delete(b.ancestors, n)
	}
	for _, child := range n.Content {
		if faults := b.visit(child, aliasLine); faults != nil {
			return faults
		}
	}
	return nil
}

// SpendText calls Spend on each document of a text that may have aliases, and
// reports whether they fit. It ignores syntax errors.
func (b *Budget) SpendText(text string) bool {
	if !strings.Contains(text, "&") || !strings.Contains(text, "*") {
		return true
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return true
		}
		if b.Spend(&document) != nil {
			return false
		}
	}
}
