// Package snapshot stores the state of a cluster's containers in a Docker volume or in a
// file, and puts it into new containers. docs/architecture.md describes the format.
package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Format is the version of a snapshot's folders and of its Manifest. A release must open every earlier one.
const Format = 2

// The types in this file are stored. A field may be added, but any other change needs a new Format.

// Manifest describes the cluster that a snapshot holds.
type Manifest struct {
	Format       int       `json:"kjoinSnapshot"`
	Created      time.Time `json:"created"`
	Architecture string    `json:"architecture"`
	// Record is the cluster's, in a format of its own.
	Record *state.Record `json:"record"`
	Bases  []Base        `json:"bases"`
	// Containers are the nodes, the load balancer and the registry.
	Containers []Container `json:"containers"`
	// OnlyLayers is for the copy of a node whose next container gets its volumes. Such a copy is never published.
	OnlyLayers bool `json:"-"`
}

// Base names an image that nodes ran. A snapshot holds nothing of it.
type Base struct {
	// Layers are the digests of its unpacked layers, which identify it on any engine.
	Layers []string `json:"layers"`
	// ID and Ref are its digest and its name on the engine that saved it. Pull is its name in a registry.
	ID      string `json:"id"`
	Ref     string `json:"ref"`
	Pull    string `json:"pull,omitempty"`
	Version string `json:"version"`
}

// Container is one of the cluster's containers.
type Container struct {
	Name  string        `json:"name"`
	Role  state.Role    `json:"role"`
	Ports []engine.Port `json:"ports,omitempty"`
	// The other fields are a node's. Base is an index in the Manifest's Bases.
	Hostname string      `json:"hostname,omitempty"`
	Slot     int         `json:"slot"`
	Base     int         `json:"base"`
	Config   config.Node `json:"config,omitzero"`
	// Containerd is the text of containerd's config, which is withheld from the node's files if it holds passwords.
	Containerd string `json:"containerd,omitempty"`
}

// The names in a snapshot's volume and in its file.
const (
	manifestName = "manifest.json"
	// nodesFolder has a folder for each node, named by its slot, with these in it.
	nodesFolder = "nodes"
	varName     = "var"
	layerName   = "layer.tar"
	imagesName  = "meta.db"
	// blobsName is both a node's list of its image blobs, and the folder with those of all nodes.
	blobsName = "blobs"
	// volumesFolder has a folder for each volume that is not a node's.
	volumesFolder = "volumes"
)

func nodeFolder(slot int) string { return nodesFolder + "/" + strconv.Itoa(slot) }

// IsNode reports whether it is a control plane or a worker.
func (c Container) IsNode() bool { return c.Role == state.ControlPlane || c.Role == state.Worker }

// With returns the containers that have one of some roles.
func (m *Manifest) With(roles ...state.Role) []Container {
	return slices.DeleteFunc(slices.Clone(m.Containers), func(c Container) bool { return !slices.Contains(roles, c.Role) })
}

// Nodes returns the control planes and the workers.
func (m *Manifest) Nodes() []Container { return m.With(state.ControlPlane, state.Worker) }

// errForeign is the error for data that kjoin did not write.
var errForeign = failure.Errorf(failure.ErrInvalid, "it is not a snapshot that kjoin exported")

func damaged(format string, args ...any) error {
	return failure.Errorf(failure.ErrInvalid, "it is damaged: "+format, args...)
}

// parseManifest reads a Manifest, and refuses one that this kjoin cannot use on an engine of an architecture.
func parseManifest(data []byte, architecture string) (*Manifest, error) {
	// A newer format may have changed the type of any other field.
	var versions struct {
		Format int `json:"kjoinSnapshot"`
		Record struct{ Format int }
	}
	if _ = json.Unmarshal(data, &versions); versions.Format < 1 {
		return nil, errForeign
	}
	if versions.Format > Format || versions.Record.Format > state.Format {
		return nil, failure.WithFix(failure.Errorf(failure.ErrRefused, "it was made by a newer kjoin, in format %d with a cluster of format %d",
			versions.Format, versions.Record.Format), "upgrade kjoin")
	}
	var m Manifest
	if err := json.Unmarshal(data, &m); err != nil {
		return nil, damaged("%s: %v", manifestName, err)
	}
	if m.Architecture != architecture {
		return nil, failure.Errorf(failure.ErrRefused, "it is of a cluster on %s, and this engine runs %s", m.Architecture, architecture)
	}
	if err := m.check(); err != nil {
		return nil, damaged("%s: %v", manifestName, err)
	}
	return &m, nil
}

// check refuses what the rest of kjoin takes for granted in a cluster.
func (m *Manifest) check() error {
	record := m.Record
	if record == nil || record.Config == nil || len(record.Network.Blocks) == 0 || len(record.Ranges.ServiceSubnets) == 0 ||
		len(record.Images) != len(record.Config.Nodes) || len(m.With(state.ControlPlane)) == 0 {
		return errors.New("it describes no cluster")
	}
	slots := map[int]bool{}
	for _, c := range m.Containers {
		switch {
		case !strings.HasPrefix(c.Name, record.Name+"-"):
			return fmt.Errorf("%q is not a container of the cluster %q", c.Name, record.Name)
		case c.Role == state.Balancer, c.Role == state.Registry && record.Config.LocalRegistry != nil:
		case !c.IsNode():
			return fmt.Errorf("%s has the role %q", c.Name, c.Role)
		case c.Base < 0 || c.Base >= len(m.Bases):
			return fmt.Errorf("%s has no base", c.Name)
		case c.Slot < 0 || c.Slot >= config.MaxNodes || slots[c.Slot]:
			return fmt.Errorf("%s has the slot %d", c.Name, c.Slot)
		default:
			slots[c.Slot] = true
		}
	}
	return nil
}
