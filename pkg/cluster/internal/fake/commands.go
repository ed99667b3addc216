package fake

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// cniFolder is where a network plugin puts its configuration.
const cniFolder = "/etc/cni/net.d"

// runCommand has the effect of each command that kjoin runs in a node.
func (w *World) runCommand(c *container, command node.Command) (string, error) {
	args, k := command.Args, w.clusterOf(c)
	if program := w.Programs[args[0]]; program != nil {
		return program(command)
	}
	if path.IsAbs(args[0]) && c.files[args[0]] == nil {
		return "", w.unknownCommand(args)
	}
	switch line := strings.Join(args, " "); {
	case strings.HasPrefix(line, nodefs.Kubeadm+" init "):
		return "", w.kubeadmInit(c, line)
	case strings.HasPrefix(line, nodefs.Kubeadm+" join "):
		return "", w.kubeadmJoin(c)
	case strings.HasPrefix(line, "kubeadm init phase addon ") && addons[args[4]] != "" && args[5] == "--print-manifest":
		return addons[args[4]], nil
	case args[0] == "k0s":
		return w.runK0s(c, args[1:])
	case line == "cat "+K0sProgram:
		return string(c.files[K0sProgram]), nil
	case line == "cat /usr/local/bin/k0s":
		return "the program of " + c.spec.Image, nil
	case line == "cat /sys/fs/cgroup/memory.events.local":
		return "oom 0\n", nil
	case strings.Contains(line, "/sys/fs/cgroup/memory.stat"):
		return fmt.Sprintln("anon", 100<<20), nil
	case line == "date +%s":
		return fmt.Sprintln(time.Now().Unix()), nil
	case line == "start-kubelet":
		delete(c.files, nodefs.HoldKubelet)
	case args[0] == "curl" && strings.Contains(line, ":2379/"):
		return k.etcd(c, line)
	case args[0] == "curl" && slices.Contains(args, "--unix-socket"):
	case args[0] == "curl":
		return "", w.reach(args[len(args)-1])
	case args[0] == "etcd-force-single-member":
		k.members = slices.DeleteFunc(k.members, func(m *member) bool { return m.on != c })
	case args[0] == nodefs.AwaitDNS && len(k.networkPolicies("kube-system")) > 0:
		return "", errors.New("a policy keeps the node from cluster DNS")
	case args[0] == nodefs.AwaitDNS, args[0] == "await-dns":
		if k.whyNoDNS() != "" || !c.hasCNI() {
			return "", errors.New("cluster DNS will never answer")
		}
	case line == "ls "+cniFolder:
		return strings.Join(c.filesIn(cniFolder), "\n"), nil
	case line == "tee -a "+nodefs.LoadedImages:
		data, err := io.ReadAll(command.Stdin)
		c.files[nodefs.LoadedImages] = append(c.files[nodefs.LoadedImages], data...)
		return string(data), err
	case line == nodefs.NetworkPolicy+" check":
		if slices.Contains(w.Lacks, "nfqueue") {
			return "kernel\n", nil
		}
		if slices.Contains(w.Lacks, "evaluator on "+c.spec.Name) {
			return "image\n", nil
		}
	case args[0] == "gather":
		return w.gather(c, args[1:])
	// The remaining commands, and the user's hooks, change nothing that the World holds.
	case line == nodefs.ForwardPort+" sync", args[0] == "reconfigure", args[0] == "list-down", args[0] == "set-peers":
	case line == nodefs.Network, line == "systemctl try-restart kubelet", line == "pkill -KILL -x kubeadm", line == "pkill -x kube-apiserver":
	case strings.HasPrefix(line, "bash -ec exec 2>&1; "):
	default:
		return "", w.unknownCommand(args)
	}
	return "", nil
}

// unknownCommand fails the test even if the code under test ignores the error.
func (w *World) unknownCommand(args []string) error {
	w.t.Errorf("the fake does not know the command %q: add it to runCommand, or declare it in World.Programs", args)
	return &node.ExitError{Args: args, Code: 127, Output: "command not found"}
}

// reach succeeds if a container is up at a URL's address.
func (w *World) reach(target string) error {
	parsed, err := url.Parse(target)
	if err != nil {
		return err
	}
	address, err := netip.ParseAddr(parsed.Hostname())
	if err == nil && !slices.ContainsFunc(w.containers, func(c *container) bool { return c.up() && slices.Contains(c.spec.Endpoint.Addresses, address) }) {
		return fmt.Errorf("no route to %s", address)
	}
	return err
}

// gather returns an archive with the files in /var/log of each container that
// shares c's /var, and one further file for each of "live" and "api".
func (w *World) gather(c *container, views []string) (string, error) {
	files := fstest.MapFS{}
	for _, other := range w.containers {
		if other.volumes["/var"] == c.volumes["/var"] {
			for _, name := range other.filesIn("/var/log") {
				files[name] = &fstest.MapFile{Data: other.files["/var/log/"+name]}
			}
		}
	}
	for view, name := range map[string]string{"live": "containers.txt", "api": "api/events.txt"} {
		if slices.Contains(views, view) {
			files[name] = &fstest.MapFile{}
		}
	}
	var archive strings.Builder
	writer := tar.NewWriter(&archive)
	err := errors.Join(writer.AddFS(files), writer.Close())
	return archive.String(), err
}
