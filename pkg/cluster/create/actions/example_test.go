package actions_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"net/netip"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/create/actions"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/kubeadm"
	"github.com/kjoin/kjoin/pkg/node"
)

// memoryNode is a node.Node that keeps its files, and only lists its commands.
type memoryNode struct {
	files    map[string]node.File
	commands []node.Command
}

func newNode() *memoryNode { return &memoryNode{files: map[string]node.File{}} }

func (n *memoryNode) Name() string { return "node" }

func (n *memoryNode) Run(_ context.Context, command node.Command) error {
	n.commands = append(n.commands, command)
	return nil
}

func (n *memoryNode) ReadFile(_ context.Context, path string) ([]byte, error) {
	if file, ok := n.files[path]; ok {
		return file.Data, nil
	}
	return nil, fs.ErrNotExist
}

func (n *memoryNode) WriteFiles(_ context.Context, files ...node.File) error {
	for _, file := range files {
		n.files[file.Path] = file
	}
	return nil
}

// An action runs on anything that implements node.Node.
func ExampleJoinWorker() {
	cluster, _, err := (&config.Cluster{Name: "demo"}).Resolve()
	if err != nil {
		log.Fatal(err)
	}
	worker := newNode()
	in := kubeadm.Input{
		Cluster: cluster, Node: config.Node{Role: config.Worker}, NodeName: "demo-worker",
		Version: "v1.34.3", Addresses: []string{"192.0.2.11"}, Endpoint: "demo-api:6443",
	}
	// With a real control plane, ReadTarget makes the Target, and adds the hash of its CA.
	to := actions.Target{Address: netip.MustParseAddrPort("192.0.2.10:6443")}
	if err := actions.JoinWorker(context.Background(), worker, in, to); err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(string(worker.files["/etc/kjoin/kubeadm.yaml"].Data)) {
		if strings.Contains(line, "apiServerEndpoint:") || strings.Contains(line, " token:") {
			fmt.Println(strings.TrimSpace(line))
		}
	}
	fmt.Println(worker.commands[0].Args)
	// Output:
	// apiServerEndpoint: 192.0.2.10:6443
	// token: abcdef.0123456789abcdef
	// [/usr/local/lib/kjoin/kubeadm join --skip-phases=preflight]
}
