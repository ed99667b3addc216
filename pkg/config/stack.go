package config

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kjoin/kjoin/pkg/internal/addon"
	"github.com/kjoin/kjoin/pkg/internal/location"
)

// Addons returns the names that [Cluster.Addons] may have.
func Addons() []string { return addon.Names() }

// maxRelease is the length of the longest name that Helm takes.
const maxRelease = 53

func (c *Cluster) defaultStack() {
	for i, name := range c.Addons {
		c.Addons[i] = canonical(name, addon.Names())
	}
	slices.Sort(c.Addons)
	c.Addons = slices.Compact(c.Addons)
	for i := range c.Manifests {
		m := &c.Manifests[i]
		m.Name = cmp.Or(m.Name, location.Shown(m.Path))
	}
}

func (c *Cluster) checkStack(p *problems) {
	for _, name := range c.Addons {
		if !slices.Contains(addon.Names(), name) {
			p.addf("addons", "each %s", notOneOf(name, addon.Names()))
		}
	}
	for i, image := range c.Images {
		if !location.IsArchive(image) {
			checkImage(p, field("images").index(i), image)
		}
	}
	for i, m := range c.Manifests {
		at := field("manifests").index(i)
		checkLocation(p, at.child("path"), m.Path, "https")
		checkNamespace(p, at.child("namespace"), m.Namespace)
	}
	for i, chart := range c.Charts {
		chart.check(p, field("charts").index(i))
	}
	c.checkOrder(p)
}

func (c Chart) check(p *problems, at field) {
	if len(validation.IsDNS1123Subdomain(c.Name)) > 0 || len(c.Name) > maxRelease {
		p.addf(at.child("name"), "must be a release's name: up to %d lower-case letters, digits, - and .", maxRelease)
	}
	checkLocation(p, at.child("chart"), c.Chart, "https", "http", "oci")
	if c.Repo != "" && !location.IsURL(c.Repo) {
		p.addf(at.child("repo"), "must be a URL; for a repository that helm knows, write chart: REPOSITORY/CHART")
	} else if c.Repo != "" {
		checkLocation(p, at.child("repo"), c.Repo, "https", "http")
	}
	checkNamespace(p, at.child("namespace"), c.Namespace)
	for i, file := range c.Values {
		if checkLocation(p, at.child("values").index(i), file); strings.Contains(file, "=") && filepath.Ext(file) == "" {
			p.addf(at.child("values").index(i), "must be the path of a file, not a setting")
		}
	}
}

// checkLocation accepts a path, or a URL with one of some schemes.
func checkLocation(p *problems, at field, text string, schemes ...string) {
	parsed, err := url.Parse(text)
	switch {
	case text == "":
		p.addf(at, "is required")
	case strings.ContainsAny(text, "\x00\n"):
		p.addf(at, "must be a path, on one line")
	case !location.IsURL(text):
	case len(schemes) == 0:
		p.addf(at, "must be a path, not a URL")
	case err != nil || parsed.Host == "":
		p.addf(at, "is not a valid URL")
	case !slices.Contains(schemes, parsed.Scheme):
		p.addf(at, "is a URL with the scheme %s; use %s", quote(parsed.Scheme), strings.Join(schemes, " or "))
	case parsed.User != nil:
		p.addf(at, "has a login, which the cluster and its snapshots would keep; log in with helm, or download the file")
	}
}

func checkNamespace(p *problems, at field, name string) {
	if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		p.addf(at, "%s is not a namespace's name: lower-case letters, digits and -", quote(name))
	}
}

// checkOrder checks the entries' names, and that some order satisfies each "after".
func (c *Cluster) checkOrder(p *problems) {
	var names []string
	places, after := map[string]field{}, map[string][]string{}
	add := func(at field, name string, earlier []string) {
		if places[name] != "" && name != "" {
			p.addf(at, "has the same name as %s; give one of them another", places[name])
			return
		}
		names, places[name], after[name] = append(names, name), at, earlier
	}
	for i, m := range c.Manifests {
		add(field("manifests").index(i), m.Name, m.After)
	}
	for i, chart := range c.Charts {
		add(field("charts").index(i), chart.Name, chart.After)
	}
	for _, name := range names {
		at := places[name].child("after")
		for _, other := range after[name] {
			switch {
			case places[other] != "" || slices.Contains(c.Addons, other):
			case slices.Contains(addon.Names(), other):
				p.addf(at, "names the add-on %s, which is not in addons", other)
			default:
				p.addf(at, "names no entry %s; the entries are %s", quote(other), strings.Join(slices.Concat(c.Addons, names), ", "))
			}
		}
		if leadsTo(after, name, name, map[string]bool{}) {
			p.addf(at, "makes %s come after itself", quote(name))
		}
	}
}

func leadsTo(after map[string][]string, from, to string, seen map[string]bool) bool {
	seen[from] = true
	return slices.ContainsFunc(after[from], func(next string) bool {
		return next == to || !seen[next] && leadsTo(after, next, to, seen)
	})
}

// resolveStack makes the stack's paths absolute. A relative one starts at a folder, or with "" at the working one.
func (c *Cluster) resolveStack(p *problems, folder string) {
	resolve := func(at field, path *string) {
		if location.IsURL(*path) || filepath.IsAbs(*path) || *path == "" {
			return
		}
		if !strings.HasPrefix(*path, "~") {
			*path = filepath.Join(folder, *path)
		}
		full, err := absolute(*path)
		if *path = full; err != nil {
			p.addf(at, "%v", err)
		}
	}
	c.defaultStack()
	for i, image := range c.Images {
		if location.IsArchive(image) {
			resolve(field("images").index(i), &c.Images[i])
		}
	}
	for i := range c.Manifests {
		resolve(field("manifests").index(i), &c.Manifests[i].Path)
	}
	for i := range c.Charts {
		chart, at := &c.Charts[i], field("charts").index(i)
		// As for helm, "a/b" is a folder if there is one, and else a chart of the repository "a".
		_, err := os.Stat(filepath.Join(folder, chart.Chart))
		if chart.Repo == "" && (err == nil || location.IsArchive(chart.Chart)) {
			resolve(at, &chart.Chart)
		}
		for j := range chart.Values {
			resolve(at, &chart.Values[j])
		}
	}
}

func (c *Cluster) stackWarnings() (warnings []string) {
	for _, chart := range c.Charts {
		if chart.Version != "" && filepath.IsAbs(chart.Chart) {
			warnings = append(warnings,
				fmt.Sprintf("the version of the chart %s has no effect, since the chart is a folder or a file", chart.Name))
		}
	}
	return warnings
}
