package config

import (
	"github.com/kjoin/kjoin/pkg/internal/location"
	"github.com/kjoin/kjoin/pkg/internal/redact"
)

// Redacted returns a copy of c that is safe to print. It replaces registry
// passwords, credentials in URLs, and passwords and tokens in patches and hooks.
func (c *Cluster) Redacted() *Cluster {
	safe := c.clone()
	for i := range safe.Registries {
		r := &safe.Registries[i]
		if r.Password != "" {
			r.Password = redact.Placeholder
		}
		replaceEach(r.Mirrors, redact.URLs)
	}
	for _, ca := range safe.certificates() {
		*ca.text = redact.PrivateKeys(*ca.text)
	}
	for _, each := range safe.patches() {
		if each.format == containerdMerge {
			*each.text = redact.TOML(*each.text)
		} else {
			*each.text = redact.YAML(*each.text)
		}
	}
	for i := range safe.Manifests {
		safe.Manifests[i].Path = location.Shown(safe.Manifests[i].Path)
	}
	for i := range safe.Charts {
		chart := &safe.Charts[i]
		chart.Chart, chart.Repo = location.Shown(chart.Chart), location.Shown(chart.Repo)
	}
	safe.Hooks.redact()
	for i := range safe.Nodes {
		safe.Nodes[i].Hooks.redact()
	}
	return safe
}

func (h *Hooks) redact() {
	for _, commands := range [][]string{h.PreKubeadm, h.PostKubeadm, h.PostSetup} {
		replaceEach(commands, func(command string) string { return redact.String(command) })
	}
}

func replaceEach(texts []string, replace func(string) string) {
	for i, text := range texts {
		texts[i] = replace(text)
	}
}
