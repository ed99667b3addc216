package create

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create/actions"
	"github.com/kjoin/kjoin/pkg/config"
)

var versionTag = regexp.MustCompile(`:(v1\.\d+\.\d+)[^/@]*(@|$)`)

// guessImages gives each node the version that its image's name suggests.
func (j *job) guessImages() {
	for _, node := range j.nodes {
		node.Image.Version = j.Record.Config.KubernetesVersion
		if tag := versionTag.FindStringSubmatch(node.Config.Image); tag != nil {
			node.Image.Version = tag[1]
		}
	}
}

// render makes every node's settings, and returns each warning about them once.
func (j *job) render() ([]string, error) {
	var warnings []string
	for _, node := range j.nodes {
		found, err := j.Render(node)
		if err != nil {
			return nil, err
		}
		if node.Bootstrap {
			j.Record.Facts = node.Kubeadm.Facts
		}
		for _, warning := range found {
			if warning = j.Redact(warning); !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings, nil
}

// DryRun returns a resolved cluster and each node's kubeadm documents, without
// secrets and without asking Docker.
func DryRun(resolved *config.Cluster, options Options, events event.Sink) ([]byte, error) {
	j, err := newJob(backend.Backend{}, resolved.Redacted(), options)
	if err != nil {
		return nil, err
	}
	if j.Token != actions.WellKnownToken {
		j.Token = "<token>"
	} else {
		j.LoginToken = "<token>"
	}
	j.guessImages()
	warnings, err := j.render()
	if err != nil {
		return nil, err
	}
	for _, warning := range warnings {
		events.Warnf("%s", warning)
	}
	cluster, err := yaml.Marshal(j.Record.Config)
	if err != nil {
		return nil, err
	}
	out := bytes.NewBuffer(cluster)
	for _, node := range j.nodes {
		fmt.Fprintf(out, "---\n# kubeadm documents of %s, Kubernetes %s\n%s", node.Name, node.Image.Version, node.Kubeadm.Config)
	}
	return out.Bytes(), nil
}
