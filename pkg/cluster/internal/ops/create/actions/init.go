package actions

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// `kubeadm init` runs as several commands, each as early as it can. These phases
// never run: kjoin's host checks stand for preflight, and its waits for
// wait-control-plane; it copies the certificates itself; the node's
// before-kubelet script does kubelet-finalize's work; and Addons creates what
// the addon phase prints.
const (
	replacedPhases   = "preflight,wait-control-plane,upload-certs,kubelet-finalize,addon,show-join-command"
	apiPhases        = "upload-config,bootstrap-token,mark-control-plane"
	controllerPhases = "control-plane/controller-manager,control-plane/scheduler"
	// superAdminConf exists from Kubernetes 1.29, where admin.conf has no rights
	// until RBAC is set up.
	superAdminConf = "/etc/kubernetes/super-admin.conf"
)

// skips reports whether the user's configuration leaves out a phase of init.
func (e *Env) skips(phase string) bool {
	parent, _, _ := strings.Cut(phase, "/")
	return slices.Contains(e.Record.Facts.SkipPhases, phase) || slices.Contains(e.Record.Facts.SkipPhases, parent)
}

func (e *Env) kubeadm(ctx context.Context, node *Node, args ...string) error {
	return e.exec(ctx, node, engine.Command{Args: append([]string{scripts + "kubeadm"}, args...)})
}

// initExcept runs `kubeadm init` without some phases.
func (e *Env) initExcept(ctx context.Context, phases ...string) error {
	skipped := slices.Concat([]string{replacedPhases}, phases, e.Record.Facts.SkipPhases)
	return e.kubeadm(ctx, e.Source, "init", "--skip-token-print", "--skip-phases="+strings.Join(skipped, ","))
}

// Init makes the certificates, and starts the kubelet with etcd and the API server.
func (e *Env) Init(ctx context.Context) error { return e.initExcept(ctx, apiPhases, controllerPhases) }

// StartControllers starts the controller manager and the scheduler while the API
// server sets up their permissions, so that they are up as it ends. Any sooner
// they would slow it down, be refused, and back off for seconds.
func (e *Env) StartControllers(ctx context.Context) error {
	// The server makes its roles in a fixed order, and takes longer while nodes join.
	cue := "cluster-admin"
	if len(e.Record.Config.Nodes) > 1 {
		cue = "system:controller:service-account-controller"
	}
	if err := e.API.AwaitClusterRole(ctx, cue); err != nil {
		return err
	}
	return e.initExcept(ctx, apiPhases, "certs,kubeconfig,etcd,control-plane/apiserver,kubelet-start")
}

// UploadConfig publishes what joining nodes download.
func (e *Env) UploadConfig(ctx context.Context) error {
	return e.earlyPhase(ctx, "upload-config", "all")
}

// AllowJoins publishes the cluster's CA, and gives bootstrap tokens their rights.
func (e *Env) AllowJoins(ctx context.Context) error {
	return e.earlyPhase(ctx, "bootstrap-token", "--skip-token-print")
}

// earlyPhase runs a phase while the API server answers but is not ready.
func (e *Env) earlyPhase(ctx context.Context, phase, arg string) error {
	if e.skips(phase) {
		return nil
	}
	return e.kubeadm(ctx, e.Source, "init", "phase", phase, arg, "--kubeconfig="+e.bootstrapConf)
}

// Mark labels and taints the bootstrap node. It is also where kubeadm gives
// admin.conf its rights, as it does in whichever phase first uses that file.
func (e *Env) Mark(ctx context.Context) error {
	if e.skips("mark-control-plane") {
		return e.kubeadm(ctx, e.Source, "init", "phase", "upload-config", "kubeadm")
	}
	return e.kubeadm(ctx, e.Source, "init", "phase", "mark-control-plane")
}

// Connect waits until the bootstrap node's API server answers.
func (e *Env) Connect(ctx context.Context) error {
	e.bootstrapConf = superAdminConf
	data, err := e.Engine.ReadFile(ctx, e.Source.ID, e.bootstrapConf)
	if errors.Is(err, failure.ErrNotFound) {
		e.bootstrapConf = backend.AdminConf
		data, err = e.Engine.ReadFile(ctx, e.Source.ID, e.bootstrapConf)
	}
	if err != nil {
		return err
	}
	credentials, err := kubeconfig.Parse(data)
	if err != nil {
		return err
	}
	if e.API, err = e.Dial(e.Engine, e.Source.ID, credentials); err != nil {
		return err
	}
	return e.API.AwaitServing(ctx)
}
