package state

import (
	"slices"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/redact"
)

// Secrets returns the values of a config that must not be shown. A program may print
// the secret of a hook or a patch without the name by which it can be recognised.
func Secrets(cluster *config.Cluster) []string {
	texts := slices.Concat(cluster.K0sConfigPatches, cluster.ContainerdConfigPatches, cluster.ContainerdConfigPatchesJSON6902)
	add := func(hooks config.Hooks, merges []string, targeted []config.PatchJSON6902) {
		texts = append(texts, slices.Concat(hooks.PreKubeadm, hooks.PostKubeadm, hooks.PostSetup, merges)...)
		for _, each := range targeted {
			texts = append(texts, each.Patch)
		}
	}
	add(cluster.Hooks, cluster.KubeadmConfigPatches, cluster.KubeadmConfigPatchesJSON6902)
	for _, n := range cluster.Nodes {
		add(n.Hooks, n.KubeadmConfigPatches, n.KubeadmConfigPatchesJSON6902)
	}
	var secrets []string
	for _, registry := range cluster.Registries {
		secrets, texts = append(secrets, registry.Password), append(texts, registry.Mirrors...)
	}
	slices.Sort(texts)
	for _, text := range slices.Compact(texts) {
		secrets = append(secrets, redact.Values(text)...)
	}
	// One secret may be part of another.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return slices.Compact(secrets)
}

// WithoutSecrets returns an error that hides the secrets of a config, and whatever looks like one.
func WithoutSecrets(err error, cluster *config.Cluster) error {
	if err == nil {
		return nil
	}
	return failure.Redacted(err, Secrets(cluster)...)
}
