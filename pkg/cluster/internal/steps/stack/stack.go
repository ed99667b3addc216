// Package stack installs what a config lists beyond the cluster itself: add-ons, images, manifests and charts.
package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/addon"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/location"
	"github.com/kjoin/kjoin/pkg/internal/manifest"
	"github.com/kjoin/kjoin/pkg/internal/redact"
)

// Stack is that of one config, with its files read.
type Stack struct {
	config *config.Cluster
	addons []addon.Addon
	// entries are in the order of their installation.
	entries []*entry
	// AddonImages are the names of the add-ons' images. FindAddons sets them.
	AddonImages []string
	// Images are those of the config. CheckImages sets them, and a Source adds the names in an archive.
	Images  []state.StackImage
	secrets []string
}

// entry is an add-on, some manifests or a chart.
type entry struct {
	name, namespace string
	after           []string
	chart           *config.Chart
	isAddon         bool
	// objects are known for a chart once it is installed.
	objects []manifest.Object
}

func (e *entry) follows(other *entry) bool { return slices.Contains(e.after, other.name) }

// Check refuses a stack whose files are missing or wrong. It needs no engine, and skips URLs and remote charts.
func Check(resolved *config.Cluster) error {
	_, err := read(context.Background(), resolved, false)
	return err
}

// Read reads a resolved config's manifests, and asks helm for its charts. It needs no engine.
func Read(ctx context.Context, resolved *config.Cluster) (*Stack, error) {
	return read(ctx, resolved, true)
}

func read(ctx context.Context, cfg *config.Cluster, remoteToo bool) (*Stack, error) {
	s := &Stack{config: cfg, addons: addon.Named(cfg.Addons...)}
	var problems []config.Problem
	note := func(list string, index int, err error) {
		if err != nil {
			problems = append(problems, config.Problem{Field: fmt.Sprintf("%s[%d]", list, index), Message: err.Error()})
		}
	}
	for _, a := range s.addons {
		s.entries = append(s.entries, &entry{name: a.Name, namespace: metav1.NamespaceDefault, isAddon: true})
	}
	for i, image := range cfg.Images {
		if location.IsArchive(image) {
			note("images", i, checkArchive(image))
		}
	}
	for i, m := range cfg.Manifests {
		e := &entry{name: m.Name, namespace: cmp.Or(m.Namespace, metav1.NamespaceDefault), after: m.After}
		if s.entries = append(s.entries, e); remoteToo || !location.IsURL(m.Path) {
			var err error
			e.objects, err = manifest.Reader{}.Read(ctx, m.Path)
			s.secrets = append(s.secrets, manifest.Secrets(e.objects)...)
			note("manifests", i, err)
		}
	}
	for i, chart := range cfg.Charts {
		namespace := cmp.Or(chart.Namespace, metav1.NamespaceDefault)
		s.entries = append(s.entries, &entry{name: chart.Name, namespace: namespace, after: chart.After, chart: &chart})
		secrets, err := checkChart(chart)
		s.secrets = append(s.secrets, secrets...)
		if err == nil && (remoteToo || filepath.IsAbs(chart.Chart)) {
			err = findChart(ctx, chart)
		}
		note("charts", i, err)
	}
	if len(problems) > 0 {
		return nil, cmp.Or[error](context.Cause(ctx), &config.Error{Problems: problems})
	}
	s.entries = inOrder(s.entries)
	return s, nil
}

func checkArchive(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("there is no archive %s", path)
	}
	if err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	return err
}

// inOrder moves an entry back only as far as its "after" needs. A resolved config has no cycle.
func inOrder(entries []*entry) (ordered []*entry) {
	for len(entries) > 0 {
		next := slices.IndexFunc(entries, func(e *entry) bool {
			return !slices.ContainsFunc(entries, e.follows)
		})
		next = max(next, 0)
		ordered, entries = append(ordered, entries[next]), slices.Delete(entries, next, next+1)
	}
	return ordered
}

// ForRecord returns a config as a cluster stores it: without the queries of the stack's URLs, which may hold tokens.
func ForRecord(cfg config.Cluster) config.Cluster {
	safe := cfg.Redacted()
	cfg.Manifests, cfg.Charts = safe.Manifests, safe.Charts
	return cfg
}

// HasObjects reports whether there is anything to install. It is false for nil.
func (s *Stack) HasObjects() bool { return s != nil && len(s.entries) > 0 }

// Secrets returns the values that no message and no log may show. It is empty for nil.
func (s *Stack) Secrets() []string {
	if s == nil {
		return nil
	}
	return redact.Distinctive(s.secrets)
}

// withoutSecrets hides those values in an error.
func (s *Stack) withoutSecrets(err error) error { return failure.Redacted(err, s.Secrets()...) }
