package reset

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// sandboxes stops the pods that are gone. A kubelet would give each its whole grace period.
type sandboxes struct{ nodes []*nodeRuntime }

// nodeRuntime is the script sandboxes in one node.
type nodeRuntime struct {
	name, hostname string
	connect        func() (net.Conn, error)
	answers        *bufio.Reader
	// pods has the word by which the script knows each pod that the node has had during the reset.
	pods    map[types.UID]string
	stopped map[types.UID]bool
}

// openSandboxes starts the scripts in the background. They end with ctx.
func openSandboxes(ctx context.Context, nodes []state.Container) *sandboxes {
	s := new(sandboxes)
	for _, n := range nodes {
		connect := sync.OnceValues(func() (net.Conn, error) {
			connection, err := n.Pipe(ctx, nodefs.Script("sandboxes")...)
			if err == nil {
				context.AfterFunc(ctx, func() { _ = connection.Close() })
			}
			return connection, err
		})
		go func() { _, _ = connect() }()
		s.nodes = append(s.nodes, &nodeRuntime{
			name: n.Name(), hostname: n.Hostname(), connect: connect,
			pods: map[types.UID]string{}, stopped: map[types.UID]bool{},
		})
	}
	return s
}

func (n *nodeRuntime) ask(words ...string) (string, error) {
	connection, err := n.connect()
	if err != nil {
		return "", err
	}
	if n.answers == nil {
		n.answers = bufio.NewReader(connection)
	}
	_, _ = fmt.Fprintln(connection, strings.Join(words, " "))
	line, err := n.answers.ReadString('\n')
	if err != nil {
		return "", failure.Errorf(failure.ErrLost, "the connection to %s has ended", n.name)
	}
	answer, ok := strings.CutPrefix(line, "ok ")
	if !ok {
		return "", fmt.Errorf("stop the pods on %s: %s", n.name, strings.TrimSpace(strings.TrimPrefix(line, "error")))
	}
	return answer, nil
}

// list asks each kubelet's folder which pods it has.
func (s *sandboxes) list() error {
	return plan.Each(s.nodes, func(n *nodeRuntime) error {
		answer, err := n.ask("pods")
		for uid := range strings.FieldsSeq(answer) {
			n.pods[types.UID(uid)] = cmp.Or(n.pods[types.UID(uid)], uid)
		}
		return err
	})
}

// add lists a pod that its kubelet may be about to start. nodes has the Node objects by host name.
func (s *sandboxes) add(pod corev1.Pod, nodes map[string]corev1.Node) {
	for _, n := range s.nodes {
		if pod.Spec.NodeName == cmp.Or(nodes[n.hostname].Name, n.hostname) {
			n.pods[pod.UID] = fmt.Sprintf("%s_%s_%s", pod.Namespace, pod.Name, pod.UID)
		}
	}
}

// stopAllBut stops the listed pods that do not stay.
func (s *sandboxes) stopAllBut(staying map[types.UID]bool) error {
	return plan.Each(s.nodes, func(n *nodeRuntime) error {
		gone := maps.Clone(n.pods)
		maps.DeleteFunc(gone, func(uid types.UID, _ string) bool { return staying[uid] || n.stopped[uid] })
		if len(gone) == 0 {
			return nil
		}
		return n.stop(gone)
	})
}

func (n *nodeRuntime) stop(pods map[types.UID]string) error {
	answer, err := n.ask(slices.AppendSeq([]string{"bar"}, maps.Values(pods))...)
	if err != nil {
		return err
	}
	var listed struct {
		Items []struct {
			ID       string
			Metadata struct{ UID types.UID }
		}
	}
	if err := json.Unmarshal([]byte(answer), &listed); err != nil {
		return fmt.Errorf("the sandboxes on %s: %w", n.name, err)
	}
	request := []string{"stop"}
	for _, sandbox := range listed.Items {
		// A sandbox that has stopped may still have a container, which the kubelet was starting at that time.
		if pods[sandbox.Metadata.UID] != "" {
			request = append(request, sandbox.ID)
		}
	}
	if len(request) > 1 {
		if _, err := n.ask(request...); err != nil {
			return err
		}
	}
	for uid := range pods {
		n.stopped[uid] = true
	}
	return nil
}
