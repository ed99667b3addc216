package actions

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kjoin/kjoin/internal/access"
	"github.com/kjoin/kjoin/internal/engine"
	"github.com/kjoin/kjoin/internal/etcd"
	"github.com/kjoin/kjoin/internal/kube"
	"github.com/kjoin/kjoin/internal/layout"
	"github.com/kjoin/kjoin/internal/retry"
)

// ReadShared reads the CA that joining nodes pin and, with keys, all that a
// further control plane must have in common with the Source.
func (e *Env) ReadShared(ctx context.Context, keys bool) error {
	names := []string{"ca.crt"}
	if keys {
		names = append(names, "ca.key", "sa.key", "sa.pub", "front-proxy-ca.crt", "front-proxy-ca.key", "etcd/ca.crt", "etcd/ca.key")
	}
	for i, name := range names {
		path := e.Record.Facts.CertificatesDir + "/" + name
		data, err := e.Engine.ReadFile(ctx, e.Source.ID, path)
		// An external CA or etcd has no key here.
		if errors.Is(err, engine.ErrNotFound) && i > 0 {
			continue
		}
		if err != nil {
			return err
		}
		e.shared = append(e.shared, engine.File{Path: path, Mode: 0o600, Data: data})
	}
	block, _ := pem.Decode(e.shared[0].Data)
	if block == nil {
		return fmt.Errorf("%s holds no certificate", e.shared[0].Path)
	}
	authority, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return fmt.Errorf("%s: %w", e.shared[0].Path, err)
	}
	e.caHash = fmt.Sprintf("sha256:%x", sha256.Sum256(authority.RawSubjectPublicKeyInfo))
	return nil
}

// GrantToken opens the cluster to joining nodes.
func (e *Env) GrantToken(ctx context.Context) error {
	return e.API.GrantToken(ctx, e.Token, e.tokenTTL())
}

// RevokeToken closes it again.
func (e *Env) RevokeToken(ctx context.Context) error { return e.API.RevokeToken(ctx, e.Token) }

// Configure gives a node what it needs to join.
func (e *Env) Configure(ctx context.Context, node *Node) error {
	documents, err := e.kubeadmConfig(node)
	if err != nil {
		return err
	}
	if node.IsControlPlane() {
		return e.Install(ctx, node, append(slices.Clone(e.shared), documents))
	}
	return e.Engine.WriteFiles(ctx, node.ID, []engine.File{documents})
}

// Join runs `kubeadm join`. kjoin's host checks stand for its preflight phase.
func (e *Env) Join(ctx context.Context, node *Node) error {
	skipped := append([]string{"preflight"}, node.Kubeadm.Facts.SkipPhases...)
	err := e.exec(ctx, node, engine.Command{Args: []string{scripts + "kubeadm", "join", "--skip-phases=" + strings.Join(skipped, ",")}})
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
	client := access.Etcd(e.Engine, e.Record, e.Source.ID, e.Source.Slot)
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
	api, err := e.APIOf(ctx, node.ID)
	if err != nil {
		return err
	}
	defer api.Close()
	return api.AwaitReady(ctx)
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
