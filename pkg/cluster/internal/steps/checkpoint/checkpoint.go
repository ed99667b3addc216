// Package checkpoint saves the state that a reset returns a cluster to.
//
// A checkpoint lives in the cluster's etcd, beside the API's objects, so it is on every
// control plane and in every snapshot. Only its volumes' data is in the nodes.
package checkpoint

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
)

// The types in this file are stored. A field may be added, but any other change
// needs a new Format and a migration.

// Format is the version of a checkpoint's keys, of these types, and of the files of the script volumes.
const Format = 1

// Checkpoint is a saved state of a cluster.
type Checkpoint struct {
	Head
	// Objects has the keys of the objects that it holds a copy of. It has no Events, and
	// of the pods only mirror pods and those that had ended.
	Objects map[string]bool
	// Pods has the other pods, by NAMESPACE/NAME.
	Pods map[string]Pod
	// Nodes has the Node object of each container, by its host name.
	Nodes map[string]corev1.Node
	// Selectors has the selector of each Service that has one, by NAMESPACE/NAME.
	Selectors map[string]map[string]string
}

// Head is the part that says which checkpoint counts.
type Head struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	// Revision is that of etcd, and Time the engine's in seconds since 1970.
	Revision int64 `json:"revision"`
	Time     int64 `json:"time"`
	// Version is that of the control plane's Kubernetes.
	Version string `json:"version"`
	// StackRevision is the Record's.
	StackRevision int `json:"stackRevision,omitempty"`
	// CreateOf is the ID of the cluster whose create took it, if one did. It does not count in a clone.
	CreateOf string `json:"createOf,omitempty"`
	// KeyCheck is an empty text, sealed.
	KeyCheck []byte   `json:"keyCheck"`
	Volumes  []Volume `json:"volumes,omitempty"`
	// Removals are the folders of volumes that a reset has deleted, until it has removed them.
	Removals []Volume `json:"removals,omitempty"`
}

// Pod is a pod that had not ended. A reset that replaces it stores the new one.
type Pod struct {
	// Object has the metadata and the spec.
	Object corev1.Pod `json:"object"`
	// Awaited says that a reset waits until it is Ready.
	Awaited bool `json:"awaited,omitempty"`
	// Manifest creates it again, if none of Kubernetes' own controllers would.
	Manifest json.RawMessage `json:"manifest,omitempty"`
}

// Volume is the folder of a PersistentVolume on one node.
type Volume struct {
	Name string `json:"name"`
	// Claim is NAMESPACE/NAME, if it is bound.
	Claim string `json:"claim,omitempty"`
	// Node is a host name.
	Node   string `json:"node"`
	Folder string `json:"folder"`
	// Provisioned says that a provisioner made the folder for this volume alone.
	Provisioned bool `json:"provisioned,omitempty"`
	// Absent says that the folder did not exist.
	Absent bool `json:"absent,omitempty"`
}
