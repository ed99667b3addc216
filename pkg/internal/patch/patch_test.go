package patch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseMerge(t *testing.T) {
	text := "---\n# nothing\n--- # next\nkind: A\nmetadata: {name: config}\non: yes\n---\r\nKind: B\r\napiVersion: v1\r\nx: &x [1, 2.5]\r\nz: *x\r\n---"
	want := []Document{
		{Kind: "A", Fields: Object{"true": true}},
		{Kind: "B", APIVersion: "v1", Fields: Object{"x": List{int64(1), 2.5}, "z": List{int64(1), 2.5}}},
	}
	got, err := ParseMerge(text)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func aliasBomb() string {
	text := "a0: &a0 [x, x]\n"
	for i := 1; i < 25; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s*a%[3]d]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8), i-1)
	}
	return text
}

func errorOf[T any](parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		_, err := parse(text)
		return err
	}
}

func TestChecks(t *testing.T) {
	longString := "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a, ", 1000) + "]"
	tests := []struct {
		name       string
		check      func(string) error
		text, want string
	}{
		{"empty merge", errorOf(ParseMerge), "", ""},
		{"no kind", errorOf(ParseMerge), "a: b", ""},
		{"list", errorOf(ParseMerge), "- op: add", "want a mapping"},
		{"kind that is a list", errorOf(ParseMerge), "kind: [a]", "kind must be a string"},
		{"line in a later document", errorOf(ParseMerge), "kind: A\n---\nkind: B\na: b: c", "line 4"},
		{"alias bomb", errorOf(ParseMerge), aliasBomb(), "too large"},
		{"aliases of a long string", errorOf(ParseMerge), longString, "too large"},
		{"alias of itself", errorOf(ParseMerge), "a: &a [*a]", "nested"},
		{"deep YAML", errorOf(ParseMerge), "a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), "nested"},
		{"many documents", errorOf(ParseMerge), strings.Repeat("a: b\n---\n", 1000), "more than 100 documents"},

		{"YAML operations", errorOf(ParseJSON6902), "- {op: add, path: /a, value: null}", ""},
		{"JSON with tabs", errorOf(ParseJSON6902), "[\n\t{\"op\": \"remove\", \"path\": \"\\/a\"}\n]", ""},
		{"mapping", errorOf(ParseJSON6902), "op: add", "want a list"},
		{"unknown op", errorOf(ParseJSON6902), "- {op: append, path: /a}", `operation 1: op is "append"`},
		{"no value", errorOf(ParseJSON6902), "- {op: add, path: /a}", "needs a value"},
		{"no slash", errorOf(ParseJSON6902), "- {op: remove, path: a}", "starts with /"},
		{"no from", errorOf(ParseJSON6902), "- {op: copy, path: /a}", "needs a from"},
		{"alias bomb in operations", errorOf(ParseJSON6902), aliasBomb(), "too large"},

		{"TOML", errorOf(ParseTOML), "[plugins.\"a.b\"]\n  c = 1", ""},
		{"broken TOML", errorOf(ParseTOML), "a = 1\nb = ", "line 2"},
		{"version as text", errorOf(ParseTOML), `version = "2"`, "whole number"},
		{"deep TOML", errorOf(ParseTOML), "a = " + strings.Repeat("[", 100) + strings.Repeat("]", 100), "nested"},
		{"unclosed TOML", errorOf(ParseTOML), "a = " + strings.Repeat("[", 1<<20), "toml"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			// Allocations measure the work done, whatever else the machine is doing.
			var err error
			if made := testing.AllocsPerRun(1, func() { err = test.check(test.text) }); made > 50_000 {
				t.Errorf("it made %.0f allocations", made)
			}
			if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}

func TestCopiesCannotExplode(t *testing.T) {
	tree := Object{"a": Object{"text": strings.Repeat("x", 1000)}}
	for i := range 20 {
		var err error
		if tree, err = Apply(tree, Operation{Op: "copy", From: "/a", Path: fmt.Sprint("/a/", i)}); err != nil {
			if !strings.Contains(err.Error(), "too large") {
				t.Error(err)
			}
			return
		}
	}
	t.Error("the document grew a millionfold")
}

func TestMergeKeepsLargeIntegers(t *testing.T) {
	got, err := Merge(Object{"a": int64(1<<62 + 1), "b": true}, Object{"b": nil})
	if diff := cmp.Diff(Object{"a": int64(1<<62 + 1)}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestOperationsOnNulls(t *testing.T) {
	tree := Object{"null": nil, "list": List{nil}, "object": Object{"null": nil}}
	pointers := []string{"", "/", "/null", "/null/a", "/list", "/list/0", "/list/0/a", "/list/-", "/object", "/missing"}
	for _, op := range []string{"add", "remove", "replace", "move", "copy", "test"} {
		for _, path := range pointers {
			for _, from := range pointers {
				for _, value := range []Value{nil, List{nil}, List{"a"}, Object{"null": nil}, Object{"null": "a"}} {
					operation := Operation{Op: op, Path: path, From: from, Value: value}
					if result, err := Apply(tree, operation); (err == nil) == (result == nil) {
						t.Fatalf("%+v: got %v and %v", operation, result, err)
					}
				}
			}
		}
	}
}
