package actions

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	layout "github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// GrantToken opens the cluster to joining nodes.
func (e *Env) GrantToken(ctx context.Context) error {
	if e.LoginToken != "" {
		if err := e.API.GrantToken(ctx, e.LoginToken, kube.Grant{TTL: e.tokenTTL(), LoginOnly: true}); err != nil {
			return err
		}
	}
	return e.API.GrantToken(ctx, e.Token, kube.Grant{TTL: e.tokenTTL(), Sign: e.Source.Bootstrap, FindOnly: e.LoginToken != ""})
}

// RevokeToken closes it again.
func (e *Env) RevokeToken(ctx context.Context) error {
	if err := e.API.RevokeToken(ctx, e.Token); err != nil || e.LoginToken == "" {
		return err
	}
	return e.API.RevokeToken(ctx, e.LoginToken)
}

// Join runs `kubeadm join`. kjoin's host checks stand for its preflight phase.
func (e *Env) Join(ctx context.Context, node *Node) error {
	skipped := append([]string{"preflight"}, node.Kubeadm.Facts.SkipPhases...)
	err := e.exec(ctx, node, engine.Command{
		Args: []string{scripts + "kubeadm", "join", "--skip-phases=" + strings.Join(skipped, ",")},
		// The API's name also leads to control planes that are joining. A server that
		// has just started refuses every token, and kubeadm gives up on that.
		Env: []string{"KJOIN_HOSTS=" + e.address(e.Source).String() + " " + e.Record.Endpoint()},
	})
	if err != nil || !node.IsControlPlane() {
		return err
	}
	// Until now it needed the others' API servers.
	if err := e.Engine.WriteFiles(ctx, node.ID, []engine.File{e.ownEndpoint(node)}); err != nil {
		return err
	}
	return e.RestoreNetwork(ctx, node)
}

// RestoreNetwork makes a running node apply its routes and names again.
func (e *Env) RestoreNetwork(ctx context.Context, node *Node) error {
	return e.exec(ctx, node, engine.Command{Args: []string{scripts + "network"}})
}

// AwaitVoter waits until a joining control plane's etcd member votes, after
// which the next may be added.
func (e *Env) AwaitVoter(ctx context.Context, node *Node) error {
	if e.Record.Facts.ExternalEtcd {
		return nil
	}
	client := backend.Etcd(e.Engine, e.Record, e.Source.ID, e.Source.Slot)
	return retry.Until(ctx, 500*time.Millisecond, func() error {
		members, err := client.Members(ctx)
		if err == nil && !slices.ContainsFunc(members, func(member etcd.Member) bool {
			return member.At(e.Record.Network.Node(node.Slot)) && member.Name != "" && !member.IsLearner
		}) {
			return errors.New("its etcd member has not caught up")
		}
		return err
	})
}

// AwaitOwnAPI waits until a control plane's own API server is ready.
func (e *Env) AwaitOwnAPI(ctx context.Context, node *Node) error {
	var api kube.API
	err := retry.Until(ctx, 500*time.Millisecond, func() (err error) {
		// kubeadm may not have written the node's kubeconfig yet.
		if api, err = e.APIOf(ctx, node.ID); err != nil && !errors.Is(err, failure.ErrNotFound) {
			return retry.Stop(err)
		}
		return err
	})
	if err != nil {
		return err
	}
	defer api.Close()
	return api.AwaitReady(ctx)
}

// RestartKubelet ends the back-offs of a joining control plane's kubelet, which
// have grown to many seconds while its own API server did not answer.
func (e *Env) RestartKubelet(ctx context.Context, node *Node) error {
	return e.exec(ctx, node, engine.Command{Args: []string{"systemctl", "try-restart", "kubelet"}})
}

// Register waits for a node's Node object, and sets what its kubelet cannot.
// Creating the object beforehand would lose the kubelet's labels and taints.
func (e *Env) Register(ctx context.Context, node *Node) error {
	edit := kube.NodeEdit{Labels: node.Kubeadm.APILabels}
	if !e.Record.Facts.AllocatesNodeCIDRs && !e.Record.Config.Networking.DisableDefaultCNI {
		edit.PodRanges = layout.Strings(e.Record.Pods().Ranges(node.Slot))
	}
	return e.API.EditNode(ctx, node.Kubeadm.RegisteredName, edit)
}

// Untaint lets ordinary pods onto a control plane that kubeadm has marked.
func (e *Env) Untaint(ctx context.Context, node *Node) error {
	return e.API.EditNode(ctx, node.Kubeadm.RegisteredName, kube.NodeEdit{TakeWorkloads: true})
}
