package reconcile

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// describe returns a phrase for each change, in the order of the steps. It shows no value, since one may be secret.
func (d *decision) describe() (changes []string) {
	add := func(format string, names ...string) {
		if len(names) > 0 {
			changes = append(changes, fmt.Sprintf(format, strings.Join(names, ", ")))
		}
	}
	add("remove what is left of %s", d.leftovers...)
	add("upgrade %s to Kubernetes "+d.upgradeTo, d.upgrading...)
	changes = slices.Concat(changes, d.describeCompanions(), d.describeNodeWork())
	add("update the ConfigMap %s", d.work.Shared...)
	if slices.Contains(d.work.Shared, distro.KubeProxy) {
		changes = append(changes, "restart kube-proxy")
	}
	for _, port := range d.ports.closing {
		add("close the port %s", port.Host())
	}
	if len(d.adding) > 0 {
		add("add %s", create.DescribeNodes(d.newNodes()))
	}
	if d.reserves() {
		changes = append(changes, "keep new pods off the control planes, unless they hold a claim's data")
	}
	add("delete the node %s", d.leavingNames()...)
	changes = slices.Concat(changes, d.describeSimulated(), d.describePeers(), d.stackChanges.phrases)
	for _, request := range d.ports.opening {
		for _, mapping := range request.Mappings {
			add("publish %s", describeMapping(mapping))
		}
	}
	return changes
}

func (d *decision) describeCompanions() (changes []string) {
	describe := func(name string, before, after bool) {
		if before != after {
			changes = append(changes, map[bool]string{true: "start", false: "remove"}[after]+" the "+name)
		}
	}
	made := d.Record.Config
	describe("local registry", made.LocalRegistry != nil, d.target.LocalRegistry != nil)
	describe("pull cache", made.PullCache != nil, d.target.PullCache != nil)
	if d.work.Companions && made.PullCache != nil && d.target.PullCache != nil {
		changes = append(changes, "restart the pull cache")
	}
	return changes
}

// describeNodeWork names the nodes that get the same change in one phrase.
func (d *decision) describeNodeWork() (changes []string) {
	nodes := map[string][]string{}
	for _, m := range d.staying {
		add := func(applies bool, phrase string) {
			if applies && nodes[phrase] == nil {
				changes = append(changes, phrase)
			}
			if applies {
				nodes[phrase] = append(nodes[phrase], m.Name())
			}
		}
		work := d.work.Nodes[m.Slot]
		add(work.Container, "stop the pods and replace the container of")
		add(work.Limits, "change the CPU and memory limits of")
		add(work.Containerd, "update containerd's settings, registries and CAs on")
		add(len(work.Programs) > 0, "restart "+strings.Join(work.Programs, ", ")+" on")
		add(len(work.Labels) > 0, "change the label "+failure.FirstFew(work.Labels)+" of")
		add(len(work.Taints) > 0, "change the taint "+failure.FirstFew(work.Taints)+" of")
	}
	for i, phrase := range changes {
		changes[i] += " " + failure.FirstFew(nodes[phrase])
	}
	return changes
}

func describeMapping(m config.PortMapping) string {
	text := fmt.Sprintf("the port %d/%s of %s", m.ContainerPort, strings.ToLower(string(m.Protocol)), cmp.Or(m.Service, "the nodes"))
	if m.HostPort == 0 {
		return text
	}
	return text + " at " + net.JoinHostPort(m.ListenAddress, strconv.Itoa(int(m.HostPort)))
}
