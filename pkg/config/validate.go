package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"
)

const tooManyNodes = "has %d nodes, and a cluster can have at most %d"

// validate checks a cluster that has its defaults. It reads nothing but c.
func (c *Cluster) validate() problems {
	var found problems
	p := &found
	if len(c.Nodes) > MaxNodes {
		p.addf("nodes", tooManyNodes, len(c.Nodes), MaxNodes)
	}
	// Workers are counted, because a misspelt role may be meant as a control plane.
	if c.count(Worker) == len(c.Nodes) {
		p.addf("nodes", "needs at least one node with the role %s", ControlPlane)
	}
	c.checkName(p)
	checkVersion(p, c.KubernetesVersion)
	if c.Distribution != "" {
		c.checkDistribution(p)
	}
	if len(c.Engines) > 0 {
		c.checkEngines(p)
	}
	c.checkNetworking(p)
	c.checkGatesAndRuntimeConfig(p)
	c.Hooks.check(p, "hooks")
	for i := range c.Nodes {
		c.Nodes[i].check(p, field("nodes").index(i))
	}
	c.checkSimulatedNodes(p)
	c.checkConnect(p)
	c.checkPorts(p)
	c.checkPatches(p)
	c.checkRegistries(p)
	c.checkInlineCertificates(p)
	c.checkStack(p)
	return found
}

// checkOmitted makes the checks that validate skips when a config omits distribution or engines.
// Flags may set those two fields after Read, so only Resolve calls it.
func (c *Cluster) checkOmitted(p *problems) {
	if c.Distribution == "" {
		c.checkDistribution(p)
	}
	if len(c.Engines) == 0 {
		c.checkEngines(p)
	}
}

// flagWord matches a key or a value in a flag of the form "a=true,b=false".
var flagWord = regexp.MustCompile(`^[\w./:*-]*$`)

func (c *Cluster) checkGatesAndRuntimeConfig(p *problems) {
	for _, name := range slices.Sorted(maps.Keys(c.FeatureGates)) {
		if name == "" || !flagWord.MatchString(name) {
			p.addf(field("featureGates").key(name), `is not the name of a feature gate; write one "Name: true" to a line`)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.RuntimeConfig)) {
		if name == "" || !flagWord.MatchString(name) || !flagWord.MatchString(c.RuntimeConfig[name]) {
			p.addf(field("runtimeConfig").key(name), `is not one API and its setting; write one "api/alpha: true" to a line`)
		}
	}
}

func (n *Node) check(p *problems, at field) {
	checkEnum(p, at.child("role"), n.Role, roles)
	if n.Image != "" {
		checkImage(p, at.child("image"), n.Image)
	}
	checkLabels(p, at.child("labels"), n.Labels)
	checkTaints(p, at.child("taints"), n.Taints)
	checkMounts(p, at.child("extraMounts"), n.ExtraMounts)
	n.Resources.check(p, at.child("resources"))
	checkGPUs(p, at.child("gpus"), n.GPUs)
	n.Hooks.check(p, at.child("hooks"))
}

func checkImage(p *problems, at field, image string) {
	// ParseAnyReference also accepts an image ID, which Docker takes in place of a name.
	if _, err := reference.ParseAnyReference(image); err == nil {
		return
	}
	shown := quote(image)
	if _, rest, _ := strings.Cut(image, "@"); strings.Contains(rest, "/") {
		shown = "a name with credentials"
	}
	p.addf(at, "%s is not an image reference: a lower-case name, then :tag or @sha256:digest if any", shown)
}

func (h *Hooks) check(p *problems, at field) {
	checkCommands(p, at.child("preKubeadm"), h.PreKubeadm)
	checkCommands(p, at.child("postKubeadm"), h.PostKubeadm)
	checkCommands(p, at.child("postSetup"), h.PostSetup)
}

func checkCommands(p *problems, at field, commands []string) {
	for i, command := range commands {
		switch {
		case strings.TrimSpace(command) == "":
			p.addf(at.index(i), "is empty")
		case strings.Contains(command, "\x00"):
			p.addf(at.index(i), "has a NUL character, which a command cannot hold")
		}
	}
}
