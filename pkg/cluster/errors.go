package cluster

import (
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Error is a failure with its details, to be found with errors.As. All fields but Err may be empty.
type Error struct {
	// Step and Node say where the call failed.
	Step, Node string
	// Err is the cause.
	Err error
	// Fix is what to do next. It names no command or flag.
	Fix string
	// Remedy is the command or option that carries out Fix.
	Remedy Remedy
	// Logs is the folder in which logs were saved.
	Logs string
}

// Error returns the step, the node and the cause.
func (e *Error) Error() string {
	return (&failure.Error{Step: e.Step, Node: e.Node, Err: e.Err}).Error()
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// The internal packages cannot import Error. errors.As converts their failures
// through this function, so no public call has to convert what it returns.
func init() {
	failure.AsPublic = func(e *failure.Error, target any) bool {
		public, ok := target.(**Error)
		if ok {
			*public = &Error{Step: e.Step, Node: e.Node, Err: e.Err, Fix: e.Fix, Remedy: Remedy(e.Remedy), Logs: e.Logs}
		}
		return ok
	}
}

// Remedy says which command or option carries out the advice in an Error or an
// Event, so that a front end can name its own.
type Remedy struct {
	// Action is empty, or one of delete-cluster, start-cluster, delete-node, force-delete-node, start-node,
	// export-kubeconfig, build-node-image, build-from-folder, force, choose-subnet, choose-nodes,
	// choose-kubeconfig, publish-api, create-checkpoint, apply-cluster, export-logs and status.
	// Later releases may add more.
	Action string
	// Cluster and Nodes are what the action applies to. Nodes is separated by spaces.
	Cluster, Nodes string
}

// The kinds of failure, to be tested for with errors.Is. A call whose context
// was cancelled returns an error that matches the context's cause.
var (
	// ErrNotFound means that a cluster, node or image does not exist.
	ErrNotFound = failure.ErrNotFound
	// ErrExists means that a cluster's name is taken.
	ErrExists = failure.ErrExists
	// ErrInvalid means that a config or an option is wrong. See also config.Error.
	ErrInvalid = failure.ErrInvalid
	// ErrRefused means that the request would lose data or cannot work as things are.
	ErrRefused = failure.ErrRefused
	// ErrBusy means that another command holds the cluster or the kubeconfig.
	ErrBusy = failure.ErrBusy
	// ErrTimeout means that a Wait ran out.
	ErrTimeout = failure.ErrTimeout
	// ErrNoEngine means that the Docker engine cannot be reached.
	ErrNoEngine = engine.ErrUnreachable
)
