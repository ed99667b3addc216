package actions_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/kubeadm"
	"github.com/kjoin/kjoin/pkg/node"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// input describes a node at 192.0.2.11.
func input(t *testing.T, role config.Role, patches ...string) kubeadm.Input {
	t.Helper()
	cluster, _, err := (&config.Cluster{Name: "demo", KubeadmConfigPatches: patches}).Resolve()
	must(t, err)
	return kubeadm.Input{
		Cluster: cluster, Node: config.Node{Role: role}, NodeName: "demo-node",
		Version: "v1.34.3", Addresses: []string{"192.0.2.11"}, Endpoint: "demo-api:6443",
	}
}

func bootstrapInput(t *testing.T, patches ...string) kubeadm.Input {
	t.Helper()
	in := input(t, config.ControlPlane, patches...)
	in.Bootstrap, in.Token = true, kubeadm.WellKnownToken
	return in
}

func (n *memoryNode) text(path string) string { return string(n.files[path].Data) }

func (n *memoryNode) put(path string, data []byte) { n.files[path] = node.File{Path: path, Data: data} }

func (n *memoryNode) has(path string) bool {
	_, ok := n.files[path]
	return ok
}

// takeCommands returns the commands since its last call, each with its variables in front.
func (n *memoryNode) takeCommands() (lines []string) {
	for _, command := range n.commands {
		args := command.Args
		if args[0] == "bash" {
			args = args[3:]
		}
		lines = append(lines, strings.TrimSpace(strings.Join(command.Env, " ")+" "+strings.Join(args, " ")))
	}
	n.commands = nil
	return lines
}

// answeringNode is a memoryNode on which every command prints one text and returns one error.
type answeringNode struct {
	*memoryNode
	stdout string
	err    error
}

func (n answeringNode) Run(ctx context.Context, command node.Command) error {
	if command.Stdout != nil {
		_, _ = io.WriteString(command.Stdout, n.stdout)
	}
	_ = n.memoryNode.Run(ctx, command)
	return n.err
}
