package cluster_test

import (
	"context"
	"log"
	"net/netip"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/cluster/create/actions"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/kubeadm"
	"github.com/kjoin/kjoin/pkg/node"
)

// Drain and reset a worker of the kubeadm cluster "demo", and join it again with other settings.
func ExampleCluster_Node() {
	ctx := context.Background()
	provider, err := cluster.Connect(ctx, cluster.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer provider.Close()
	demo, err := provider.Get(ctx, "demo")
	if err != nil {
		log.Fatal(err)
	}
	if err := rejoinWorker(ctx, demo, "worker"); err != nil {
		log.Fatal(err)
	}
}

func rejoinWorker(ctx context.Context, c *cluster.Cluster, name string) error {
	info, err := c.Info(ctx)
	if err != nil {
		return err
	}
	nodes := map[string]cluster.NodeInfo{}
	for _, n := range info.Nodes {
		nodes[n.Name] = n
	}
	controlPlane, err := c.Node(ctx, "control-plane")
	if err != nil {
		return err
	}
	worker, err := c.Node(ctx, name)
	if err != nil {
		return err
	}

	const admin = "--kubeconfig=/etc/kubernetes/admin.conf"
	drain := []string{"kubectl", admin, "drain", worker.Name(), "--ignore-daemonsets", "--force", "--delete-emptydir-data"}
	if _, err := node.Output(ctx, controlPlane, drain...); err != nil {
		return err
	}
	if _, err := node.Output(ctx, worker, "kubeadm", "reset", "--force"); err != nil {
		return err
	}
	if _, err := node.Output(ctx, controlPlane, "kubectl", admin, "delete", "node", worker.Name()); err != nil {
		return err
	}
	token, err := node.Output(ctx, controlPlane, "kubeadm", admin, "token", "create", "--ttl=2m")
	if err != nil {
		return err
	}

	api := netip.AddrPortFrom(netip.MustParseAddr(nodes[controlPlane.Name()].Addresses[0]), 6443)
	target, err := actions.ReadTarget(ctx, controlPlane, api, kubeadm.Facts{CertificatesDir: "/etc/kubernetes/pki"}, false)
	if err != nil {
		return err
	}
	cfg, _, err := (&config.Cluster{Name: c.Name()}).Resolve()
	if err != nil {
		return err
	}
	return actions.JoinWorker(ctx, worker, kubeadm.Input{
		Cluster:   cfg,
		Node:      config.Node{Role: config.Worker, Labels: map[string]string{"rejoined": "true"}},
		NodeName:  worker.Name(),
		Version:   info.Version,
		Addresses: nodes[worker.Name()].Addresses,
		Endpoint:  c.Name() + "-api:6443",
		Token:     strings.TrimSpace(string(token)),
	}, target)
}
