package parity

import (
	"flag"
	"os"
	"regexp"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the list in docs/kind.md")

func TestListOfDifferencesIsCurrent(t *testing.T) {
	const page = "../../docs/kind.md"
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	shown := regexp.MustCompile(`(?m)^\| \| kind \| kjoin \| Reason \|\n(\|.*\n)+`)
	if *update {
		text = shown.ReplaceAllLiteral(text, []byte(table()))
		if err := os.WriteFile(page, text, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if string(shown.Find(text)) != table() {
		t.Error("docs/kind.md does not show the list in differences.go; run make docs")
	}
}
