package config

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/redact"
)

// Problem is one thing that is wrong with a config.
type Problem struct {
	// Line counts from 1, and is 0 when it is unknown.
	Line int
	// Field is a path such as "nodes[1].role", or empty for the whole file.
	Field string
	// Message never quotes a secret.
	Message string
}

// Error lists every problem with a config. It matches cluster.ErrInvalid.
type Error struct {
	Problems []Problem
}

// Error gives each problem a line of its own.
func (e *Error) Error() string {
	if len(e.Problems) == 1 {
		return "invalid config: " + e.Problems[0].describe()
	}
	var text strings.Builder
	fmt.Fprintf(&text, "invalid config: %d problems", len(e.Problems))
	for _, p := range e.Problems {
		text.WriteString("\n  " + p.describe())
	}
	return text.String()
}

// Unwrap returns the error that marks a request as invalid.
func (e *Error) Unwrap() error { return failure.ErrInvalid }

func (p Problem) describe() string {
	text := p.Message
	if p.Field != "" {
		text = p.Field + ": " + text
	}
	if p.Line > 0 {
		text = fmt.Sprintf("line %d: %s", p.Line, text)
	}
	return text
}

// problems collects what is wrong, so that one run reports all of it.
type problems []Problem

func (p *problems) addf(at field, format string, args ...any) {
	*p = append(*p, Problem{Field: string(at), Message: fmt.Sprintf(format, args...)})
}

func (p *problems) err() error {
	if len(*p) == 0 {
		return nil
	}
	return &Error{Problems: *p}
}

// field is the path of a value in a config.
type field string

func (f field) child(name string) field {
	if f == "" {
		return field(name)
	}
	return f + "." + field(name)
}

func (f field) index(i int) field { return f + "[" + field(strconv.Itoa(i)) + "]" }

func (f field) key(name string) field { return f + "[" + field(quote(name)) + "]" }

// parent drops the last step of f. A map key with a dot in it takes several calls.
func (f field) parent() field {
	return f[:max(0, strings.LastIndexAny(string(f), ".["))]
}

// quote makes the user's text fit for a message: one line, short, and without
// the credentials of a URL.
func quote(text string) string {
	const limit = 100
	text = redact.URLs(text)
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "..."
	}
	return strconv.Quote(text)
}
