package hostcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// probeScript prints name=value for what the engine's kernel has. Only a
// container can tell, since that kernel may be in a virtual machine.
const probeScript = `
has() { if (eval "$2") >/dev/null 2>&1; then echo "$1=yes"; else echo "$1=no"; fi; }
for wanted; do
  case $wanted in
  ipvs) has ipvs 'test -e /proc/net/ip_vs || modprobe ip_vs' ;;
  nftables) has nftables 'nft add table ip probe' ;;
  ipv6) has ipv6 'test -d /proc/sys/net/ipv6' ;;
  overlayfs) has overlayfs 'grep -qw overlay /proc/filesystems || modprobe overlay' ;;
  iptables) has iptables 'iptables-nft -t nat -N PROBE || iptables-legacy -t nat -N PROBE' ;;
  limits)
    echo "instances=$(cat /proc/sys/fs/inotify/max_user_instances)"
    echo "watches=$(cat /proc/sys/fs/inotify/max_user_watches)"
    echo "disk=$(($(stat -f -c '%a * %S' /)))" ;;
  esac
done`

// probe runs probeScript in a container that is like a node.
func probe(ctx context.Context, e engine.Engine, spec engine.Spec, wanted ...string) (map[string]string, error) {
	spec.Command, spec.Privileged = append([]string{"bash", "-c", probeScript, "probe"}, wanted...), true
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

// checkFeature reports on a kernel feature, at some level if it is missing.
func checkFeature(answers map[string]string, feature string, missing Level) Finding {
	fixes := map[string]string{
		"ipvs":      "run `sudo modprobe ip_vs`, or use another kubeProxyMode",
		"nftables":  "run `sudo modprobe nf_tables`, or use another kubeProxyMode",
		"ipv6":      "boot without ipv6.disable=1, or use ipFamily ipv4",
		"overlayfs": "run `sudo modprobe overlay`; without it nodes start slowly and use much disk",
		"iptables":  "run `sudo modprobe iptable_nat`",
	}
	if answers[feature] != "yes" {
		return Finding{feature, missing, "the engine's kernel lacks " + feature, fixes[feature]}
	}
	return Finding{feature, OK, "the kernel has " + feature, ""}
}

// Probe makes the checks for a config that need a container of the node image.
// Most configs need none, and pay nothing.
func Probe(ctx context.Context, site backend.Backend, record *state.Record, image string) error {
	cluster := record.Config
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
	if len(wanted) == 0 && gpus == "" {
		return nil
	}
	return site.Events.Step("check the host", "", func() error {
		// With the cluster's labels, a delete removes it if this command is killed.
		spec := engine.Spec{Name: record.Name + "-check-" + record.ID, Image: image, GPUs: gpus}
		record.Label(&spec, state.Tool)
		answers, err := probe(ctx, site.Engine, spec, wanted...)
		if err != nil {
			return err
		}
		var findings []Finding
		for _, feature := range wanted {
			findings = append(findings, checkFeature(answers, feature, Failure))
		}
		return report(site.Events, findings)
	})
}

// typicalNodes is the size of cluster that Doctor checks for.
const typicalNodes = 4

// Doctor makes every check. Those that need a container get the default node image.
func Doctor(ctx context.Context, site backend.Backend) []Finding {
	findings := []Finding{checkEngine(site.Host), checkCgroups(site.Host), checkMemory(site.Host, 1, typicalNodes-1)}
	image := nodeimage.DefaultName(config.DefaultKubernetesVersion)
	if _, err := site.Engine.Image(ctx, image); errors.Is(err, failure.ErrNotFound) {
		return append(findings, Finding{"node image", Warning, "there is no node image yet, so privileged containers, inotify, disk and the kernel were not checked",
			"run `kjoin build node-image`, then this again"})
	}
	answers, err := probe(ctx, site.Engine, engine.Spec{Image: image}, "limits", "overlayfs", "iptables", "nftables", "ipvs", "ipv6")
	if err != nil {
		return append(findings, FromError("privileged containers", err))
	}
	number := func(name string) int { value, _ := strconv.Atoi(answers[name]); return value }
	disk := Finding{"disk", OK, fmt.Sprintf("%.1f GiB are free", float64(number("disk"))/gibibyte), ""}
	if number("disk") < 2*gibibyte {
		disk.Level, disk.Fix = Warning, "free some space; `docker system df` shows what uses it"
	}
	findings = append(findings, Finding{"privileged containers", OK, "they run", ""}, disk,
		checkInotify(number("instances"), number("watches"), typicalNodes), checkFeature(answers, "iptables", Failure))
	for _, feature := range []string{"overlayfs", "nftables", "ipvs", "ipv6"} {
		findings = append(findings, checkFeature(answers, feature, Warning))
	}
	return findings
}

// FromError turns the failure of a check into a Finding.
func FromError(check string, err error) Finding {
	return Finding{check, Failure, err.Error(), cmp.Or(failure.Describe(err).Fix, "see the engine's log")}
}
