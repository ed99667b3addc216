package config

import (
	"strings"

	"github.com/kjoin/kjoin/pkg/config/internal/redact"
	"github.com/kjoin/kjoin/pkg/config/internal/yamldoc"
	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// patchFormat is the syntax of a patch and what it applies to.
type patchFormat int

const (
	kubeadmMerge patchFormat = iota
	kubeadmJSON
	containerdMerge
	containerdJSON
)

// patchText points at the text of one patch in a Cluster.
type patchText struct {
	at     field
	format patchFormat
	text   *string
}

// patches lists every patch, the cluster's and then each node's.
func (c *Cluster) patches() []patchText {
	var all []patchText
	add := func(list field, format patchFormat, texts []string) {
		for i := range texts {
			all = append(all, patchText{list.index(i), format, &texts[i]})
		}
	}
	addKubeadm := func(at field, merges []string, targeted []PatchJSON6902) {
		add(at.child("kubeadmConfigPatches"), kubeadmMerge, merges)
		for i := range targeted {
			all = append(all, patchText{at.child("kubeadmConfigPatchesJSON6902").index(i).child("patch"), kubeadmJSON, &targeted[i].Patch})
		}
	}
	addKubeadm("", c.KubeadmConfigPatches, c.KubeadmConfigPatchesJSON6902)
	add("containerdConfigPatches", containerdMerge, c.ContainerdConfigPatches)
	add("containerdConfigPatchesJSON6902", containerdJSON, c.ContainerdConfigPatchesJSON6902)
	for i, node := range c.Nodes {
		addKubeadm(field("nodes").index(i), node.KubeadmConfigPatches, node.KubeadmConfigPatchesJSON6902)
	}
	return all
}

func (c *Cluster) kubeadmPatchMentions(word string) bool {
	for _, each := range c.patches() {
		if (each.format == kubeadmMerge || each.format == kubeadmJSON) && strings.Contains(*each.text, word) {
			return true
		}
	}
	return false
}

func (c *Cluster) checkPatches(p *problems) {
	// Nodes often share a patch, and with an alias a large one costs nothing to repeat.
	type source struct {
		format patchFormat
		text   string
	}
	checked := map[source]error{}
	var budget patchBudget
	for _, each := range c.patches() {
		key := source{each.format, *each.text}
		err, ok := checked[key]
		if !ok {
			if !budget.spend(p, each) {
				break
			}
			err = each.check()
			checked[key] = err
		}
		if err != nil {
			p.addf(each.at, "broken patch: %s", redact.Message(err.Error(), *each.text))
		}
	}
	checkTargets(p, "", c.KubeadmConfigPatchesJSON6902)
	for i, node := range c.Nodes {
		checkTargets(p, field("nodes").index(i), node.KubeadmConfigPatchesJSON6902)
	}
}

const (
	maxPatches = 5000
	// The TOML parser's time grows with the square of the number of keys.
	maxTOMLBytes = 64 << 10
)

// patchBudget keeps the check of all patches together within a second. Each
// has limits of its own, but a file can hold thousands that are just below them.
type patchBudget struct {
	count, tomlBytes int
	aliases          yamldoc.Budget
}

// spend returns false, having reported it, when next does not fit.
func (b *patchBudget) spend(p *problems, next patchText) bool {
	b.count++
	if next.format == containerdMerge {
		b.tomlBytes += len(*next.text)
	}
	switch {
	case b.count > maxPatches:
		p.addf(next.at, "a cluster can have %d different patches", maxPatches)
	case b.tomlBytes > maxTOMLBytes:
		p.addf(next.at, "TOML patches can have %d KiB in all", maxTOMLBytes>>10)
	case next.format != containerdMerge && !b.aliases.Spend(*next.text):
		p.addf(next.at, "aliases expand the patches too far")
	default:
		return true
	}
	return false
}

func (t patchText) check() error {
	switch t.format {
	case kubeadmMerge:
		return patch.CheckMerge(*t.text)
	case containerdMerge:
		return patch.CheckTOML(*t.text)
	default:
		return patch.CheckJSON6902(*t.text)
	}
}

func checkTargets(p *problems, at field, patches []PatchJSON6902) {
	for i, each := range patches {
		if each.Kind == "" {
			p.addf(at.child("kubeadmConfigPatchesJSON6902").index(i).child("kind"), "is required: the kind of document to patch, such as ClusterConfiguration")
		}
	}
}
