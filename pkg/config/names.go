package config

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// NodeNames returns the name of each node, in the order of Nodes:
// NAME-control-plane, NAME-control-plane2, NAME-worker, NAME-worker2 and so on.
func (c *Cluster) NodeNames() []string {
	names := make([]string, len(c.Nodes))
	counts := map[Role]int{}
	for i, node := range c.Nodes {
		role := cmp.Or(canonical(node.Role, roles), ControlPlane)
		counts[role]++
		names[i] = cmp.Or(c.Name, DefaultName) + "-" + string(role)
		if counts[role] > 1 {
			names[i] += strconv.Itoa(counts[role])
		}
	}
	return names
}

func (c *Cluster) count(role Role) (count int) {
	for _, node := range c.Nodes {
		if node.Role == role {
			count++
		}
	}
	return count
}

// maxNodeName is the length of a label's value: a node's name is also its
// kubernetes.io/hostname label.
const maxNodeName = 63

// clusterName is a host name whose last part may end in a dash, since
// "-worker" follows it.
var clusterName = regexp.MustCompile(`^([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)*[a-z0-9][a-z0-9-]*$`)

func (c *Cluster) checkName(p *problems) {
	if !clusterName.MatchString(c.Name) {
		hint := ""
		if fixed := strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(c.Name)); clusterName.MatchString(fixed) {
			hint = "; did you mean " + quote(fixed) + "?"
		}
		p.addf("name", "%s cannot start a host name: use lower-case letters and digits, with dashes or dots between them%s", quote(c.Name), hint)
	}
	longest := ""
	for i, name := range c.NodeNames() {
		if role := c.Nodes[i].Role; len(name) > len(longest) && (role == ControlPlane || role == Worker) {
			longest = name
		}
	}
	if excess := len(longest) - maxNodeName; excess > 0 {
		p.addf("name", "the node name %s has %d characters and a host name can have %d; shorten the name by %d",
			quote(longest), len(longest), maxNodeName, excess)
	}
}
