// Package kubeadm turns a resolved cluster into the documents that kubeadm
// reads on one node, and the command lines that set the node up. It does no I/O.
//
// Patches are written against kind's documents, so rendering has three stages:
// build documents of kind's shape, patch them, and only then add what is
// kjoin's own and convert to the API version that kubeadm is given.
package kubeadm

import (
	"time"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Input describes one node.
type Input struct {
	// Cluster is resolved: all defaults are applied.
	Cluster  *config.Cluster
	Node     config.Node
	NodeName string
	// Version is the node's Kubernetes version, such as "v1.34.3".
	Version string
	// Bootstrap is set for the node that runs kubeadm init.
	Bootstrap bool
	// Addresses are the node's, the primary family first. Like the other
	// strings that only Docker can decide, they may be placeholders.
	Addresses []string
	// Endpoint is the stable host:port of the API.
	Endpoint string
	// JoinEndpoint is the host:port at which a joining node finds the cluster.
	JoinEndpoint string
	Token        string
	// LoginToken, if set, is what a joining node authenticates with. Token then only finds the CA.
	LoginToken string
	// TokenTTL of 0 keeps kubeadm's default.
	TokenTTL time.Duration
	// CAHash is the "sha256:..." that a joining node pins.
	CAHash string
	// ExtraSANs go in the API server's certificate, after the user's.
	ExtraSANs  []string
	ProviderID string
	// Timeout becomes each of kubeadm's own deadlines. 0 keeps its defaults.
	Timeout time.Duration
	// Host is zero in a dry run.
	Host Host
}

// Host describes the machine that Docker runs on.
type Host struct {
	CPUs int
	// Memory is in bytes.
	Memory             int64
	CgroupV1, Rootless bool
	// Time is by that machine's clock, and dates a node's first certificates. Zero is now.
	Time time.Time
}

// Output is what kubeadm reads on a node, and what follows from it.
type Output struct {
	// Config holds the cluster, init, kubelet and kube-proxy documents for the
	// bootstrap node, and the JoinConfiguration for any other.
	Config []byte
	// DraftConfig is Config with ECDSA keys, which kubeadm makes at once, for a caller that then replaces
	// them with RSA keys. It is set only for the bootstrap node, and not if a patch chooses other keys.
	DraftConfig []byte
	// Warnings about a cluster-wide patch do not name the node, so that the
	// caller can drop repeats.
	Warnings []string
	// APILabels are the labels that the kubelet will not set. The caller sets
	// them through the API.
	APILabels map[string]string
	// RegisteredName is the name of the Node object.
	RegisteredName string
	Marks          Marks
	Facts          Facts
	Commands       Commands
}

// Render returns the documents of one node. Its errors match failure.ErrInvalid.
func Render(in Input) (Output, error) {
	out, err := render(in)
	if err != nil {
		return Output{}, failure.Errorf(failure.ErrInvalid, "%w", err)
	}
	return out, nil
}

func render(in Input) (Output, error) {
	release, err := parseRelease(in.Version)
	if err != nil {
		return Output{}, err
	}
	r := &renderer{Input: in, release: release}
	if err := r.build(); err != nil {
		return Output{}, err
	}
	if err := r.applyPatches(); err != nil {
		return Output{}, err
	}
	if err := r.finish(); err != nil {
		return Output{}, err
	}
	if r.out.Facts, err = r.facts(); err != nil {
		return Output{}, err
	}
	if r.out.Marks, err = r.marks(r.out.Facts); err != nil {
		return Output{}, err
	}
	r.out.Facts.ServingCertificate = r.useServingCertificate()
	r.out.Commands = r.commands(r.out.Facts)
	if r.out.Config, err = r.encode(); err != nil {
		return Output{}, err
	}
	r.out.DraftConfig, err = r.draftConfig()
	return r.out, err
}

// renderer holds the documents of one node while they are worked on.
type renderer struct {
	Input
	release   release
	documents []*document
	out       Output
	// work is what patching has cost so far; see patch.MaxWork.
	work int
}

// document returns the document of a kind, or nil if the node has none.
func (r *renderer) document(kind string) *document {
	for _, d := range r.documents {
		if d.kind == kind {
			return d
		}
	}
	return nil
}

// nodeDocument returns the document that registers the node.
func (r *renderer) nodeDocument() *document {
	if r.Bootstrap {
		return r.document(initKind)
	}
	return r.document(joinKind)
}
