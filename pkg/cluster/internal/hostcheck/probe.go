package hostcheck

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// probe runs the script probe-host in a container that is like a node.
func probe(ctx context.Context, e backend.Engine, spec engine.Spec, wanted ...string) (map[string]string, error) {
	spec.Command, spec.Privileged = nodefs.Script("probe-host", wanted...), true
	spec.Binds = []engine.Bind{{Source: "/lib/modules", Target: "/lib/modules", Options: []string{"ro"}}}
	log, err := e.Run(ctx, spec)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	output, err := io.ReadAll(log)
	answers := map[string]string{}
	for field := range strings.FieldsSeq(string(output)) {
		name, value, _ := strings.Cut(field, "=")
		answers[name] = value
	}
	return answers, err
}

func number(answers map[string]string, name string) int {
	value, _ := strconv.Atoi(answers[name])
	return value
}

// checkFeature reports on a kernel feature, at some level if it is missing.
func checkFeature(answers map[string]string, feature string, missing Level) Finding {
	fixes := map[string]string{
		"ipvs":      "run `sudo modprobe ip_vs`, or use another kubeProxyMode",
		"nftables":  "run `sudo modprobe nf_tables`, or use another kubeProxyMode",
		"ipv6":      "boot without ipv6.disable=1, or use ipFamily ipv4",
		"overlayfs": "run `sudo modprobe overlay`; without it nodes start slowly and use much disk",
		"iptables":  "run `sudo modprobe iptable_nat`",
	}
	if answers[feature] == "unknown" {
		return Finding{feature, Warning, "the node image has no nft to check the kernel's " + feature + " with", "use a newer node image"}
	}
	if answers[feature] != "yes" {
		return Finding{feature, missing, "the engine's kernel lacks " + feature, fixes[feature]}
	}
	return Finding{feature, OK, "the kernel has " + feature, ""}
}

// Probe makes the checks for a config that need a container of the node image.
// Most configs need none, and pay nothing.
func Probe(ctx context.Context, b backend.Backend, identity state.Identity, cluster *config.Cluster, image string) error {
	var wanted []string
	if mode := cluster.Networking.KubeProxyMode; mode == config.IPVSProxy || mode == config.NFTablesProxy {
		wanted = append(wanted, string(mode))
	}
	if cluster.Networking.IPFamily != config.IPv4 {
		wanted = append(wanted, "ipv6")
	}
	gpus := ""
	for _, node := range cluster.Nodes {
		if node.GPUs != "" {
			gpus = node.GPUs
		}
	}
	// For a local engine, the function Before checks inotify.
	inotify := !b.Host.SharesHost() && instancesPerNode*len(cluster.Nodes) > defaultInstances
	needed := len(wanted) > 0 || gpus != ""
	if !needed && !inotify {
		return nil
	}
	return b.Events.Step("check the host", "", func() error {
		// With the cluster's labels, a delete removes it if this command is killed before it starts.
		spec := engine.Spec{Name: identity.Name + "-check-" + identity.ID, Image: image, GPUs: gpus}
		identity.Label(&spec, state.Tool)
		answers, err := probe(ctx, b.Engine, spec, wanted...)
		if err != nil && !needed {
			// The check of inotify could only have warned.
			return ctx.Err()
		} else if err != nil {
			return err
		}
		var findings []Finding
		for _, feature := range wanted {
			findings = append(findings, checkFeature(answers, feature, Failure))
		}
		if inotify {
			finding := checkInotify(number(answers, "instances"), number(answers, "watches"), len(cluster.Nodes))
			finding.Message = "on " + cmp.Or(b.Host.RemoteHost(), "the engine's machine") + ", " + finding.Message
			findings = append(findings, finding)
		}
		if err := report(b.Events, findings); err != nil {
			// Docker may not have removed it yet, and a refusal leaves nothing.
			_ = b.Engine.Remove(ctx, spec.Name)
			return err
		}
		return nil
	})
}

// What is said of a kernel that cannot pass packets to the NetworkPolicy evaluator.
const (
	NoQueue    = "the engine's kernel lacks iptables' NFQUEUE target"
	NoQueueFix = "run `sudo modprobe -a nfnetlink_queue xt_NFQUEUE`, or install a CNI that enforces policies"
)

func checkQueue(answers map[string]string) Finding {
	if answers["nfqueue"] != "yes" {
		return Finding{"network policy", Warning, "NetworkPolicy cannot be enforced: " + NoQueue, NoQueueFix}
	}
	return Finding{"network policy", OK, "the kernel has NFQUEUE, so NetworkPolicy can be enforced", ""}
}

// typicalNodes is the size of cluster that Doctor checks for.
const typicalNodes = 4

// Doctor makes every check. Those that need a container use any node image that the engine has.
func Doctor(ctx context.Context, b backend.Backend) []Finding {
	findings := []Finding{checkEngine(b.Host), checkCgroups(b.Host), checkMemory(b.Host, 1, typicalNodes-1)}
	image, err := b.Images.Any(ctx)
	if err != nil {
		return append(findings, FromError("node image", err))
	}
	if image == "" {
		return append(findings, Finding{"node image", Warning, "there is no node image yet, so privileged containers, inotify, disk and the kernel were not checked",
			"run `kjoin build node-image`, then this again"})
	}
	answers, err := probe(ctx, b.Engine, engine.Spec{Image: image}, "overlayfs", "iptables", "nftables", "ipvs", "ipv6", "nfqueue")
	if err != nil {
		return append(findings, FromError("privileged containers", err))
	}
	disk := Finding{"disk", OK, fmt.Sprintf("%.1f GiB are free", float64(number(answers, "disk"))/gibibyte), ""}
	if number(answers, "disk") < 2*gibibyte {
		disk.Level, disk.Fix = Warning, "free some space; `docker system df` shows what uses it"
	}
	findings = append(findings, Finding{"privileged containers", OK, "they run", ""}, disk,
		checkInotify(number(answers, "instances"), number(answers, "watches"), typicalNodes), checkFeature(answers, "iptables", Failure))
	for _, feature := range []string{"overlayfs", "nftables", "ipvs", "ipv6"} {
		findings = append(findings, checkFeature(answers, feature, Warning))
	}
	return append(findings, checkQueue(answers))
}

// FromError turns the failure of a check into a Finding.
func FromError(check string, err error) Finding {
	return Finding{check, Failure, err.Error(), cmp.Or(failure.Describe(err).Fix, "see the engine's log")}
}
