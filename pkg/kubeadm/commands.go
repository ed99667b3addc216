package kubeadm

import (
	"slices"
	"strings"
)

// WellKnownToken is the bootstrap token that kind's users have in their patches.
// It is public, so it should be valid only while nodes join.
const WellKnownToken = "abcdef.0123456789abcdef"

// Commands holds the arguments of the kubeadm commands that set up one node, all
// without --config. `kubeadm init` is split up, so that each part can run as early
// as it is able to. A command is nil when the node's configuration skips it.
type Commands struct {
	// Init makes the certificates, and the manifests of etcd and the API server.
	Init []string
	// StartControllers makes the manifests of the controller manager and the scheduler.
	StartControllers []string
	// UploadConfig publishes what joining nodes download.
	UploadConfig []string
	// AllowJoins publishes the cluster's CA, and gives bootstrap tokens their RBAC roles.
	AllowJoins []string
	// MarkControlPlane labels and taints the node, and gives admin.conf its RBAC role.
	MarkControlPlane []string
	// PrintAddons has one command for each add-on, which prints its objects and needs no API.
	PrintAddons [][]string
	// Join is the only command of a node that is not the bootstrap node.
	Join []string
}

const (
	// replacedPhases of init never run. Preflight judges a machine and not a container.
	// The caller does the waiting, copies the certificates to other control planes,
	// points the kubelet at its rotated certificate, and creates the add-ons.
	replacedPhases   = "preflight,wait-control-plane,upload-certs,kubelet-finalize,addon,show-join-command"
	phasesWithAPI    = "upload-config,bootstrap-token,mark-control-plane"
	controllerPhases = "control-plane/controller-manager,control-plane/scheduler"
	apiServerPhases  = "certs,kubeconfig,etcd,control-plane/apiserver,kubelet-start"

	// printsManifests is the first release whose kubeadm takes --print-manifest beside --config.
	printsManifests release = 32
)

// Skips reports whether the node's configuration leaves out a phase, such as "addon/kube-proxy".
func (f Facts) Skips(phase string) bool {
	parent, _, _ := strings.Cut(phase, "/")
	return slices.Contains(f.SkipPhases, phase) || slices.Contains(f.SkipPhases, parent)
}

func (r *renderer) commands(facts Facts) Commands {
	skip := func(phases ...string) string {
		return "--skip-phases=" + strings.Join(append(phases, facts.SkipPhases...), ",")
	}
	if !r.Bootstrap {
		return Commands{Join: []string{"join", skip(preflightPhase)}}
	}
	phase := func(name string, more ...string) []string {
		if facts.Skips(name) {
			return nil
		}
		return slices.Concat([]string{"init", "phase"}, strings.Split(name, "/"), more)
	}
	commands := Commands{
		Init:             []string{"init", "--skip-token-print", skip(replacedPhases, phasesWithAPI, controllerPhases)},
		StartControllers: []string{"init", "--skip-token-print", skip(replacedPhases, phasesWithAPI, apiServerPhases)},
		UploadConfig:     phase("upload-config", "all"),
		AllowJoins:       phase("bootstrap-token", "--skip-token-print"),
		MarkControlPlane: phase("mark-control-plane"),
	}
	if commands.MarkControlPlane == nil {
		// kubeadm gives admin.conf its role in whichever phase first uses that file.
		commands.MarkControlPlane = []string{"init", "phase", "upload-config", "kubeadm"}
	}
	printFlag := "--print-manifest"
	if r.release < printsManifests {
		printFlag = "--dry-run"
	}
	for _, addon := range []string{proxyPhase, dnsPhase} {
		if args := phase(addon, printFlag); args != nil {
			commands.PrintAddons = append(commands.PrintAddons, args)
		}
	}
	return commands
}
