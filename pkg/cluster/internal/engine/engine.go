// Package engine is kjoin's view of Docker: containers, networks, volumes,
// images, exec and files. No other package imports Docker's client. What differs
// between engines is in traits.go and podman.go, and the wording of their errors in explain.go.
package engine

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/kjoin/kjoin/pkg/node"
)

// The failures of a Docker call that callers act on.
var (
	ErrConflict    = errors.New("taken in Docker")
	ErrUnreachable = errors.New("the Docker engine does not answer")
)

// Engine is the Docker calls in use. A label argument is "key" or "key=value".
// Removing what is already gone succeeds.
type Engine interface {
	Info(ctx context.Context) (Info, error)
	// Reach returns the engine of a Docker context if it answers within seconds, or for "" the one
	// that was opened. All share their connections, which closing any of them closes.
	Reach(ctx context.Context, name string) (Engine, error)
	Close() error
	// Usage measures the files of every container and volume.
	Usage(ctx context.Context) (Usage, error)

	Containers(ctx context.Context, label string) ([]Summary, error)
	Inspect(ctx context.Context, container string) (Details, error)
	Create(ctx context.Context, spec Spec) (id string, err error)
	Start(ctx context.Context, container string) error
	// Run starts a container that Docker removes when it ends, and returns its
	// output. The container runs on when the output is closed.
	Run(ctx context.Context, spec Spec) (io.ReadCloser, error)
	// StartTool starts a container that runs nothing but what is executed in it.
	StartTool(ctx context.Context, spec Spec) (Tool, error)
	Stop(ctx context.Context, container string, grace time.Duration) error
	// Pause freezes a running container's processes, and Unpause lets them go on.
	Pause(ctx context.Context, container string) error
	Unpause(ctx context.Context, container string) error
	Rename(ctx context.Context, container, name string) error
	Remove(ctx context.Context, container string) error
	// SetRestartPolicy makes Docker restart the container unless it is stopped.
	SetRestartPolicy(ctx context.Context, container string) error
	// Wait returns once the container is not running.
	Wait(ctx context.Context, container string) error
	// Logs returns the output since a time; with follow, until the container ends.
	Logs(ctx context.Context, container string, since time.Time, follow bool) (io.ReadCloser, error)

	// Exec gives the command a terminal, with the sizes that it delivers, if terminal is not nil.
	Exec(ctx context.Context, container string, command node.Command, terminal <-chan Size) error
	// Pipe runs a command whose standard input and output are the connection.
	Pipe(ctx context.Context, container string, args ...string) (net.Conn, error)
	// WriteFiles and ReadFile also work on a container that is not running.
	WriteFiles(ctx context.Context, container string, files []node.File) error
	ReadFile(ctx context.Context, container, path string) ([]byte, error)
	// Unpack unpacks a tar stream at a container's root. An entry replaces whatever has its name.
	Unpack(ctx context.Context, container string, archive io.Reader) error

	Networks(ctx context.Context) ([]Network, error)
	// Attached lists the names of the running containers on a network, and their addresses.
	Attached(ctx context.Context, network string) (map[string][]netip.Addr, error)
	CreateNetwork(ctx context.Context, network Network) (id string, err error)
	RemoveNetwork(ctx context.Context, network string) error
	Connect(ctx context.Context, container string, endpoint Endpoint) error
	Disconnect(ctx context.Context, container, network string) error

	Volumes(ctx context.Context, label string) ([]Volume, error)
	// CreateVolume leaves a volume of that name as it is.
	CreateVolume(ctx context.Context, volume Volume) error
	RemoveVolume(ctx context.Context, volume string) error

	Image(ctx context.Context, ref string) (Image, error)
	// ImageNames lists the tags and digests by which the local images go.
	ImageNames(ctx context.Context) ([]string, error)
	Pull(ctx context.Context, ref string, progress func(current, total int64)) error
	// Import makes an image of a root file system in a tar stream.
	Import(ctx context.Context, rootfs io.Reader, ref string, labels map[string]string) error
	Tag(ctx context.Context, image, ref string) error
	Save(ctx context.Context, refs []string) (io.ReadCloser, error)
	// RemoveImage removes a tag, and with the last one the image, unless a container uses that.
	RemoveImage(ctx context.Context, ref string) error
	// Load reads what Save has written.
	Load(ctx context.Context, archive io.Reader) error
}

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
