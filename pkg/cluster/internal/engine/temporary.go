package engine

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/process"
)

// The containers of Run and StartTool remove themselves when they end. One whose command
// was killed before it started never ends, and keeps its volumes in use. These labels find it.
const (
	// labelTemporary is the time of its creation.
	labelTemporary = "io.kjoin.temporary"
	labelOwnerHost = "io.kjoin.temporary.host"
	labelOwnerPid  = "io.kjoin.temporary.pid"
	// labelTool is "true" if the container has no work to finish once its command has ended.
	labelTool = "io.kjoin.temporary.tool"
)

// startLimit is longer than any command takes to start a container that it has created.
const startLimit = 10 * time.Minute

// WithTemporaryLabels adds the labels of a container from Run or, if tool is set, from StartTool.
func WithTemporaryLabels(labels map[string]string, tool bool) map[string]string {
	self := process.Self()
	labels = maps.Collect(maps.All(labels))
	labels[labelTemporary], labels[labelTool] = time.Now().UTC().Format(time.RFC3339), strconv.FormatBool(tool)
	labels[labelOwnerHost], labels[labelOwnerPid] = self.Space, self.Pid
	return labels
}

// Lister lists containers.
type Lister interface {
	Containers(ctx context.Context, label string) ([]Summary, error)
}

// Abandoned lists the temporary containers that killed commands have left.
func Abandoned(ctx context.Context, e Lister) ([]Summary, error) {
	listed, err := e.Containers(ctx, labelTemporary)
	return slices.DeleteFunc(listed, func(c Summary) bool { return !isAbandoned(c) }), err
}

func isAbandoned(c Summary) bool {
	ownerEnded := process.ID{Space: c.Labels[labelOwnerHost], Pid: c.Labels[labelOwnerPid]}.Ended()
	if c.Alive() {
		return ownerEnded && c.Labels[labelTool] == "true"
	}
	created, err := time.Parse(time.RFC3339, c.Labels[labelTemporary])
	return ownerEnded || err == nil && time.Since(created) > startLimit
}
