package actions

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/internal/engine"
	"github.com/kjoin/kjoin/internal/kubeconfig"
)

// Phases is a part of `kubeadm init`. The parts run as separate commands, so
// that they overlap and each has a request rate limit of its own.
type Phases []string

// StartPhases need no API: they end with the kubelet started.
func StartPhases() Phases {
	return Phases{"certs", "kubeconfig", "etcd", "control-plane", "kubelet-start"}
}

// ConfigPhases publish what joining nodes download.
func ConfigPhases() Phases { return Phases{"upload-config"} }

// TokenPhases let nodes in.
func TokenPhases() Phases { return Phases{"bootstrap-token"} }

// MarkPhases label and taint the control plane.
func MarkPhases() Phases { return Phases{"mark-control-plane"} }

// replacedPhases never run. kjoin's host checks stand for preflight, and its
// waits for wait-control-plane; it copies the certificates itself; the node's
// before-kubelet script does kubelet-finalize's work; and Addons creates what
// the addon phase prints.
func replacedPhases() Phases {
	return Phases{"preflight", "wait-control-plane", "upload-certs", "kubelet-finalize", "addon", "show-join-command"}
}

// skips reports whether the user's configuration leaves out a phase of init.
func (e *Env) skips(phase string) bool {
	parent, _, _ := strings.Cut(phase, "/")
	return slices.Contains(e.Record.Facts.SkipPhases, phase) || slices.Contains(e.Record.Facts.SkipPhases, parent)
}

// Init runs some phases of `kubeadm init` on the bootstrap node.
func (e *Env) Init(ctx context.Context, phases Phases) error {
	skipped := slices.Concat(StartPhases(), ConfigPhases(), TokenPhases(), MarkPhases(), replacedPhases())
	skipped = slices.DeleteFunc(skipped, func(phase string) bool { return slices.Contains(phases, phase) })
	skipped = append(skipped, e.Record.Facts.SkipPhases...)
	return e.exec(ctx, e.Source, engine.Command{Args: []string{scripts + "kubeadm", "init", "--skip-token-print", "--skip-phases=" + strings.Join(skipped, ",")}})
}

// SigningKey returns a key pair for service account tokens. kubeadm would make
// it ECDSA like the certificates, which some OIDC clients refuse.
func (e *Env) SigningKey() ([]engine.File, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	if err != nil {
		return nil, err
	}
	folder := e.Record.Facts.CertificatesDir
	return []engine.File{
		{Path: folder + "/sa.key", Mode: 0o600, Data: pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})},
		{Path: folder + "/sa.pub", Mode: 0o600, Data: pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})},
	}, nil
}

// Install puts files in a running node, but leaves any that the user has put there.
func (e *Env) Install(ctx context.Context, node *Node, files []engine.File) error {
	archive, err := engine.Tar(files)
	if err != nil {
		return err
	}
	return e.exec(ctx, node, engine.Command{Args: []string{"tar", "-x", "--skip-old-files", "-C", "/"}, Stdin: bytes.NewReader(archive.Bytes())})
}

// Connect waits until the bootstrap node's API server answers.
func (e *Env) Connect(ctx context.Context) error {
	// From Kubernetes 1.29, admin.conf has no rights until a later phase has run.
	data, err := e.Engine.ReadFile(ctx, e.Source.ID, "/etc/kubernetes/super-admin.conf")
	var credentials kubeconfig.Entry
	if errors.Is(err, engine.ErrNotFound) {
		credentials, err = e.Credentials(ctx, e.Source.ID)
	} else if err == nil {
		credentials, err = kubeconfig.Parse(data)
	}
	if err != nil {
		return err
	}
	if e.API, err = e.Dial(e.Engine, e.Source.ID, credentials); err != nil {
		return err
	}
	return e.API.AwaitServing(ctx)
}
