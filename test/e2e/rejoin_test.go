//go:build e2e

package e2e

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/cluster/create/actions"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/kubeadm"
	"github.com/kjoin/kjoin/pkg/node"
	"github.com/kjoin/kjoin/test/internal/harness"
)

// checkRejoin runs the example of Cluster.Node. The worker must need no patch or limit.
func checkRejoin(t *testing.T, c *harness.Cluster, worker string) {
	if harness.ByDistribution(false, true) {
		t.Skip("package actions runs kubeadm")
	}
	// No package can import an example, so this file ends in a copy of it.
	source := func(file string) string {
		text, err := os.ReadFile(file)
		harness.Check(t, err)
		_, function, _ := strings.Cut(string(text), "\nfunc rejoinWorker")
		return function
	}
	harness.Equal(t, "the copy of the example", source("rejoin_test.go"), source("../../pkg/cluster/example_node_test.go"))

	n, err := c.Cluster.Node(t.Context(), worker)
	harness.Check(t, err)
	for _, path := range []string{"/tmp/new/file", "/run/new/file", "/opt/new/file"} {
		harness.Check(t, n.WriteFiles(t.Context(), node.File{Path: path, Mode: 0o644, Data: []byte("written ")}))
		c.OnNode(t, worker, "printf appended >>"+path)
		text, err := n.ReadFile(t.Context(), path)
		harness.Check(t, err)
		harness.Equal(t, path, string(text), "written appended")
	}

	before := c.NodeObject(t, worker)
	harness.Check(t, rejoinWorker(t.Context(), c.Cluster, worker))
	harness.Eventually(t, harness.Patience, func() error {
		now, err := c.Client(t).CoreV1().Nodes().Get(t.Context(), before.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if now.UID == before.UID || now.Labels["rejoined"] != "true" || now.Spec.PodCIDR != before.Spec.PodCIDR {
			return errors.New("the Node is not a new one with the example's label and the old pod range")
		}
		return nil
	})
	c.AssertDNS(t, worker)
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
