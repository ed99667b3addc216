package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	layout "github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/kubeadm"
)

// recordPath is where each node keeps the Record. Any node can be deleted, and
// `docker container prune` removes a container that only holds files.
const recordPath = "/etc/kjoin/cluster.json"

// Record is what was decided when a cluster was created. It never changes.
type Record struct {
	Format int `json:"format"`
	Identity
	// Config is resolved, and its registry port is the one that was picked.
	Config *config.Cluster `json:"config"`
	// Images has the image of each of Config's nodes.
	Images  []nodeimage.Image `json:"images"`
	Network layout.Network    `json:"network"`
	Facts   kubeadm.Facts     `json:"facts"`
	Proxy   Proxy             `json:"proxy,omitzero"`
}

// Proxy is the proxy variables of the command that created the cluster.
type Proxy struct {
	HTTP  string `json:"http,omitempty"`
	HTTPS string `json:"https,omitempty"`
	No    string `json:"no,omitempty"`
}

// Pods returns the cluster's pod network.
func (r *Record) Pods() layout.Pods { return layout.Pods{Network: r.Network, Facts: r.Facts} }

// Secrets returns the values that must not be shown.
func (r *Record) Secrets() []string {
	var secrets []string
	for _, registry := range r.Config.Registries {
		secrets = append(secrets, registry.Password)
	}
	return secrets
}

// File returns the Record as a node's file, which may hold passwords.
func (r *Record) File() (engine.File, error) {
	data, err := json.MarshalIndent(r, "", "  ")
	return engine.File{Path: recordPath, Mode: 0o600, Data: data}, err
}

// Record reads the cluster's Record from the first node that has it.
func (c *Cluster) Record(ctx context.Context, e engine.Engine) (*Record, error) {
	if c.format > Format {
		return nil, failure.WithFix(failure.Errorf(failure.ErrRefused, "the cluster %q was made by a newer kjoin, in format %d", c.Name, c.format), "upgrade kjoin")
	}
	for _, node := range c.Nodes() {
		data, err := e.ReadFile(ctx, node.ID, recordPath)
		if errors.Is(err, failure.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		var record Record
		if err := json.Unmarshal(data, &record); err != nil {
			return nil, fmt.Errorf("%s in %s: %w", recordPath, node.Name, err)
		}
		return &record, nil
	}
	return nil, c.ErrIncomplete()
}
