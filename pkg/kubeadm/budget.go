package kubeadm

import (
	"fmt"
	"slices"

	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// spend counts work, and fails when the node has used up its share. The bootstrap
// node has one whole allowance, and the others have a second between them.
func (r *renderer) spend(work int) error {
	nodes := 1
	if !r.Bootstrap {
		nodes = max(1, len(r.Cluster.Nodes)-1)
	}
	if r.work += work; r.work > patch.MaxWork/nodes {
		return fmt.Errorf("the kubeadm patches are too many or too large to apply to %d nodes; merge them into a few", len(r.Cluster.Nodes))
	}
	return nil
}

// spendOnParsing counts the work of reading the patches, before any is read.
func (r *renderer) spendOnParsing() error {
	work := 0
	for _, text := range slices.Concat(r.Cluster.KubeadmConfigPatches, r.Node.KubeadmConfigPatches) {
		work += patch.ParsingWork(text)
	}
	for _, each := range slices.Concat(r.Cluster.KubeadmConfigPatchesJSON6902, r.Node.KubeadmConfigPatchesJSON6902) {
		work += patch.ParsingWork(each.Patch)
	}
	return r.spend(work)
}

// spendOnChange counts the work of applying a change.
func (r *renderer) spendOnChange(d *document, c change) error {
	work, err := patch.Work(d.tree, c.fields, c.operations)
	if err != nil {
		return err
	}
	return r.spend(work)
}
