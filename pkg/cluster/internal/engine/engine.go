// Package engine is kjoin's view of Docker: containers, networks, volumes,
// images, exec and files. No other package imports Docker's client. What differs
// between engines is in info.go and podman.go, and the wording of their errors in explain.go.
package engine

import (
	"errors"
)

// The failures of a Docker call that callers act on.
var (
	ErrConflict    = errors.New("taken in Docker")
	ErrUnreachable = errors.New("the Docker engine does not answer")
)
