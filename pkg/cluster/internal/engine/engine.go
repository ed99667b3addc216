// Package engine is kjoin's view of Docker: containers, networks, volumes,
// images, exec and files. No other package imports Docker's client. What differs
// between engines is in traits.go and podman.go, and the wording of their errors in explain.go.
package engine

import (
	"errors"
	"time"
)

// The failures of a Docker call that callers act on.
var (
	ErrConflict    = errors.New("taken in Docker")
	ErrUnreachable = errors.New("the Docker engine does not answer")
)

// Info describes the engine and the machine that it runs on.
type Info struct {
	// Host is the engine's address, as in DOCKER_HOST.
	Host string
	// Podman says that the engine is Podman, behind its Docker-compatible socket.
	Podman bool
	// StoppedDocker is the address of Docker's socket, if the socket exists but did not answer and kjoin fell back to Podman.
	StoppedDocker string
	// Version is the engine's, APIVersion the newest that both sides speak.
	Version, APIVersion string
	// OSType is "linux" for an engine that can run nodes; System names the product or distribution.
	OSType, System string
	Kernel         string
	// Architecture is spelled as GOARCH.
	Architecture string
	CPUs         int
	Memory       int64
	CgroupV1     bool
	// Limits says whether the engine can limit CPU, memory and processes.
	Limits            bool
	Rootless, Remap   bool
	Driver, BackingFS string
	RootDir           string
	Runtimes          []string
	// ClockSkew is how far the engine's clock is ahead of this machine's. A virtual machine's may be hours off.
	ClockSkew time.Duration
	Swarm     Swarm
}

// Swarm is an engine's place in a Docker Swarm.
type Swarm struct {
	// NodeID is empty if it is in none.
	NodeID  string
	Manager bool
	// Managers are the NodeIDs of the Swarm's managers.
	Managers []string
}
