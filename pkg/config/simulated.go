package config

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
)

// MaxSimulatedNodes is the most simulated nodes that a cluster can have. It is Kubernetes' own limit.
const MaxSimulatedNodes = 5000

// SimulatedKey is the key of each simulated node's NoSchedule taint, and of the label that names its group.
const SimulatedKey = "kjoin.io/simulated"

func (s *SimulatedNodes) applyDefaults() {
	s.Name, s.Count = cmp.Or(s.Name, "simulated"), cmp.Or(s.Count, 1)
	s.CPUs, s.Memory = cmp.Or(s.CPUs, "32"), normalizeMemory(cmp.Or(s.Memory, "256Gi"))
	for i, taint := range s.Taints {
		s.Taints[i].Effect = canonical(taint.Effect, taintEffects)
	}
}

func (c *Cluster) checkSimulatedNodes(p *problems) {
	total, names := 0, map[string]bool{}
	for i, group := range c.SimulatedNodes {
		at := field("simulatedNodes").index(i)
		switch longest := fmt.Sprintf("%s-%s-%d", c.Name, group.Name, MaxSimulatedNodes); {
		case len(validation.IsDNS1123Label(group.Name)) > 0:
			p.addf(at.child("name"), "%s is not a name of lower-case letters, digits and dashes", quote(group.Name))
		case names[group.Name]:
			p.addf(at.child("name"), "another group is named %s; give each a name of its own", quote(group.Name))
		case len(longest) > maxNodeName:
			p.addf(at.child("name"), "the node name %s would have more than %d characters", quote(longest), maxNodeName)
		}
		names[group.Name] = true
		if group.Count < 1 || group.Count > MaxSimulatedNodes {
			p.addf(at.child("count"), "must be from 1 to %d, not %d", MaxSimulatedNodes, group.Count)
		} else {
			total += group.Count
		}
		if group.GPUs < 0 {
			p.addf(at.child("gpus"), "must be a count, not %d", group.GPUs)
		}
		if _, set := group.Labels[SimulatedKey]; set || slices.ContainsFunc(group.Taints, func(t Taint) bool { return t.Key == SimulatedKey }) {
			p.addf(at, "kjoin itself sets the label and the taint %s", SimulatedKey)
		}
		if _, set := group.Labels["kubernetes.io/hostname"]; set {
			p.addf(at.child("labels"), "kubernetes.io/hostname must differ for each node, so kjoin sets it")
		}
		Resources{CPUs: group.CPUs, Memory: group.Memory}.check(p, at)
		checkLabels(p, at.child("labels"), group.Labels)
		checkTaints(p, at.child("taints"), group.Taints)
	}
	if total > MaxSimulatedNodes {
		p.addf("simulatedNodes", "the cluster would have %d simulated nodes, and can have at most %d", total, MaxSimulatedNodes)
	}
}
