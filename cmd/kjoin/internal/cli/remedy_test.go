package cli

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/cluster"
)

// libraryActions reads the constants of a package that cmd cannot import.
func libraryActions(t *testing.T) (actions []string) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), "../../../../pkg/internal/failure/remedy.go", nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok {
			continue
		}
		for _, value := range spec.Values {
			literal, ok := value.(*ast.BasicLit)
			if !ok {
				t.Fatalf("%s is not a literal", spec.Names)
			}
			action, err := strconv.Unquote(literal.Value)
			if err != nil {
				t.Fatal(err)
			}
			actions = append(actions, action)
		}
	}
	slices.Sort(actions)
	return actions
}

func TestEveryActionOfTheLibraryIsWorded(t *testing.T) {
	if diff := cmp.Diff(libraryActions(t), slices.Sorted(maps.Keys(remedies))); diff != "" {
		t.Errorf("the actions differ (-library +CLI):\n%s", diff)
	}
}

func TestWithRemedy(t *testing.T) {
	for action, want := range map[string]string{
		"delete-node": "advice: run `kjoin delete node --name demo a b`",
		"force":       "advice: pass --force",
		"":            "advice",
	} {
		if got := withRemedy("advice", cluster.Remedy{Action: action, Cluster: "demo", Nodes: "a b"}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
