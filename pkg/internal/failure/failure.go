// Package failure holds the error types of the internal packages. Programs see them as pkg/cluster's.
package failure

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The kinds of failure that a caller can test for with errors.Is.
var (
	ErrNotFound = errors.New("not found")
	ErrExists   = errors.New("already exists")
	ErrInvalid  = errors.New("invalid request")
	ErrRefused  = errors.New("refused")
	ErrBusy     = errors.New("busy")
	ErrTimeout  = errors.New("timed out")
)

// Error says what failed, on which node, why, and what to do next.
type Error struct {
	// Step and Node are empty when the failure belongs to none.
	Step, Node string
	// Err is the cause.
	Err error
	// Fix is what to do next, when that is known.
	Fix string
	// Remedy is the command or option that carries out Fix, if one does.
	Remedy Remedy
	// Logs is the folder in which logs were saved, if any were.
	Logs string
}

func (e *Error) Error() string {
	where := strings.TrimSpace(e.Step + " " + e.Node)
	if where == "" {
		return e.Err.Error()
	}
	return where + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// AsPublic sets a target of errors.As that is a **cluster.Error. Package cluster installs it.
var AsPublic func(e *Error, target any) bool

// As lets errors.As find e as a *cluster.Error.
func (e *Error) As(target any) bool { return AsPublic != nil && AsPublic(e, target) }

// Describe returns err as an Error that the caller may add to. It keeps the
// details of an Error that err is or wraps.
func Describe(err error) *Error {
	inner, ok := errors.AsType[*Error](err)
	if !ok {
		return &Error{Err: err}
	}
	if error(inner) == err { //nolint:errorlint // asks whether it is the outermost
		described := *inner
		return &described
	}
	return &Error{Err: err, Fix: inner.Fix, Remedy: inner.Remedy, Logs: inner.Logs}
}

// InStep names the step and node in err, unless it names a step already. It returns nil for nil.
func InStep(step, node string, err error) error {
	if err == nil {
		return nil
	}
	described := Describe(err)
	if described.Step == "" {
		described.Step, described.Node = step, node
	}
	return described
}

// WithFix adds advice to err.
func WithFix(err error, fix string) error { return WithRemedy(err, fix, Remedy{}) }

// Errorf formats an error that errors.Is matches with kind, without kind's
// own words in its message.
func Errorf(kind error, format string, args ...any) error {
	return kindError{error: fmt.Errorf(format, args...), kind: kind}
}

// FirstFew lists some names for a message: the first five in order, and how many more there are.
func FirstFew(names []string) string {
	const most = 5
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if more := len(names) - most; more > 0 {
		names = append(names[:most], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

type kindError struct {
	error
	kind error
}

func (e kindError) Unwrap() []error { return []error{e.error, e.kind} }

// ErrLost marks a call on a container that has stopped, is paused or is gone, or whose
// engine does not answer. Trying again cannot help, so a wait ends on it.
var ErrLost = errors.New("the container is out of reach")
