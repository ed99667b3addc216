package create

import (
	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/config"
)

// DryRun returns a resolved cluster and each node's configuration, without
// secrets and without asking Docker.
func DryRun(resolved *config.Cluster, options Options, events event.Sink) ([]byte, error) {
	request, err := guessVersions(newRequest(backend.Backend{}, resolved.Redacted(), options), "")
	if err != nil {
		return nil, err
	}
	facts, err := findFacts(request)
	if err != nil {
		return nil, err
	}
	for _, warning := range facts.Warnings {
		events.Warnf("%s", warning)
	}
	documents, err := yaml.Marshal(request.Config)
	for _, spec := range request.Nodes {
		documents = append(documents, facts.Nodes[spec.Name].Documents...)
	}
	return documents, err
}
