// Package hostcheck finds what on the engine's machine would make a cluster fail.
package hostcheck

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Level is how much a Finding matters.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Failure Level = "failure"
)

// Finding is the result of one check.
type Finding struct {
	Check   string
	Level   Level
	Message string
	// Fix is set unless the Level is OK.
	Fix string
}

const gibibyte = 1 << 30

func checkEngine(host engine.Info) Finding {
	switch {
	case host.OSType != "linux":
		return Finding{"engine", Failure, "the engine runs " + host.OSType + " containers", "switch Docker to Linux containers"}
	case host.Podman && !isAtLeast(host.Version, 5, 1):
		return Finding{"engine", Failure, "Podman " + host.Version + " cannot change a container's restart policy", "upgrade to Podman 5.1 or later"}
	case !isAtLeast(host.APIVersion, 1, 41):
		return Finding{"engine", Failure, "Docker " + host.Version + " cannot give a container its own cgroup namespace", "upgrade to Docker 20.10 or later"}
	case host.Remap:
		// A privileged container's files keep their shifted owners, so mount refuses to run in it.
		return Finding{"engine", Failure, "the engine has userns-remap on, under which nodes cannot boot", "turn userns-remap off, or use rootless Docker"}
	}
	return Finding{"engine", OK, fmt.Sprintf("%s %s at %s, %s, storage driver %s", host.Product(), host.Version, host.Host, host.Architecture, host.Driver), ""}
}

func isAtLeast(text string, major, minor uint) bool {
	parsed, err := version.ParseGeneric(text)
	return err == nil && parsed.AtLeast(version.MajorMinor(major, minor))
}

func checkCgroups(host engine.Info) Finding {
	switch {
	case host.Rootless && host.CgroupV1:
		return Finding{"cgroups", Failure, "rootless " + host.Product() + " needs cgroup v2", "boot with systemd.unified_cgroup_hierarchy=1"}
	case host.Rootless && !host.Limits:
		return Finding{"cgroups", Failure, "rootless " + host.Product() + " has not been given the cpu, memory and pids controllers",
			"set Delegate=yes under [Service] in /etc/systemd/system/user@.service.d/delegate.conf, and log in again"}
	case !host.Limits:
		return Finding{"cgroups", Failure, "the kernel offers no cpu, memory or pids controller", "boot with cgroup_enable=memory"}
	case host.CgroupV1:
		return Finding{"cgroups", OK, "cgroup v1, which Kubernetes deprecates from 1.35", ""}
	}
	return Finding{"cgroups", OK, "cgroup v2", ""}
}

// checkMemory allows a control plane 700 MiB and a worker 120, which leaves little for pods.
func checkMemory(host engine.Info, controlPlanes, workers int) Finding {
	needed := int64(700*controlPlanes+120*workers) << 20
	has := fmt.Sprintf("the engine has %.1f GiB", float64(host.Memory)/gibibyte)
	if host.Memory < needed {
		return Finding{"memory", Warning, fmt.Sprintf("%s, and %d nodes want %.1f", has, controlPlanes+workers, float64(needed)/gibibyte), "give Docker more memory, or use fewer nodes"}
	}
	return Finding{"memory", OK, has, ""}
}

const (
	// instancesPerNode is how many inotify instances a node's systemd, containerd and kubelet take.
	instancesPerNode = 24
	// defaultInstances is the kernel's default limit on them.
	defaultInstances = 128
)

// checkInotify checks limits that are for all of root's processes on the machine.
func checkInotify(instances, watches, nodes int) Finding {
	message := fmt.Sprintf("inotify allows %d instances and %d watches", instances, watches)
	if needed := instancesPerNode * nodes; instances < needed || watches < 1000*nodes {
		return Finding{"inotify", Warning, fmt.Sprintf("%s, which is little for %d nodes", message, nodes),
			fmt.Sprintf("sudo sysctl fs.inotify.max_user_instances=%d fs.inotify.max_user_watches=%d", max(512, instances, 2*needed), max(524288, watches))}
	}
	return Finding{"inotify", OK, message, ""}
}

func localLimit(name string) (int, bool) {
	text, _ := os.ReadFile("/proc/sys/fs/inotify/" + name)
	limit, err := strconv.Atoi(strings.TrimSpace(string(text)))
	return limit, err == nil
}

// CPULimits refuses a node that is given more CPUs than its engine has.
func CPULimits(host engine.Info, nodes []config.Node) error {
	for _, node := range nodes {
		if cpus, err := resource.ParseQuantity(node.Resources.CPUs); err == nil && cpus.CmpInt64(int64(host.CPUs)) > 0 {
			const tooMany = "a node is given %s CPUs, but the engine has %d"
			return failure.WithFix(failure.Errorf(failure.ErrRefused, tooMany, node.Resources.CPUs, host.CPUs), "lower the limit")
		}
	}
	return nil
}

// Before makes the checks for a config that need no container. It warns of what
// may fail, and returns what will.
func Before(b backend.Backend, cluster *config.Cluster) error {
	if err := CPULimits(b.Host, cluster.Nodes); err != nil {
		return err
	}
	controlPlanes := 0
	for _, node := range cluster.Nodes {
		if node.Role == config.ControlPlane {
			controlPlanes++
		}
	}
	findings := []Finding{
		checkEngine(b.Host), checkCgroups(b.Host), checkMemory(b.Host, controlPlanes, len(cluster.Nodes)-controlPlanes),
	}
	if b.Host.SharesHost() {
		instances, known := localLimit("max_user_instances")
		watches, _ := localLimit("max_user_watches")
		if known && !b.Host.IsDesktop() {
			findings = append(findings, checkInotify(instances, watches, len(cluster.Nodes)))
		}
		for _, port := range network.FixedPorts(cluster) {
			if network.InUse(port) {
				address := net.JoinHostPort(port.HostAddress, strconv.Itoa(port.HostPort))
				findings = append(findings, Finding{"ports", Failure, fmt.Sprintf("the host port %s/%s is in use", address, port.Protocol), "free the port, or choose another"})
			}
		}
	}
	return report(b.Events, findings)
}

func report(events event.Sink, findings []Finding) error {
	for _, finding := range findings {
		if finding.Level == Failure {
			return failure.WithFix(failure.Errorf(failure.ErrRefused, "%s", finding.Message), finding.Fix)
		}
		if finding.Level == Warning {
			events.Warnf("%s; fix: %s", finding.Message, finding.Fix)
		}
	}
	return nil
}
