// Package state is what kjoin knows of a cluster, all of which lives in Docker:
// labels say what belongs to it, and each node holds a copy of its Record.
package state

import (
	"cmp"
	"maps"
	"strconv"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Format is the version of the labels, of the Record and of the files and
// variables that a node's scripts read. A release must open every earlier one.
const Format = 2

// The labels of containers, networks and volumes.
const (
	LabelCluster = "io.kjoin.cluster"
	labelFormat  = "io.kjoin.format"
	// labelID tells a cluster from earlier and later ones of the same name.
	labelID = "io.kjoin.id"
	// labelName repeats a container's name. One that only inherited kjoin's
	// labels, through `docker commit`, has another name and is not kjoin's.
	labelName = "io.kjoin.name"
	labelRole = "io.kjoin.role"
	// labelContext is the name of the cluster's kubeconfig entries.
	labelContext   = "io.kjoin.context"
	labelSlot      = "io.kjoin.slot"
	labelNetwork   = "io.kjoin.network"
	labelAddresses = "io.kjoin.addresses"
	labelVersion   = "io.kjoin.version"
	// labelGeneration is missing until the cluster has been restored.
	labelGeneration = "io.kjoin.generation"
	// labelEngines is Identity.Engines, and labelEngine the one of them that a node or a restarter runs on.
	labelEngines = "io.kjoin.engines"
	labelEngine  = "io.kjoin.engine"
	// labelHostname is on a node whose host name is not its own name.
	labelHostname = "io.kjoin.hostname"

	// KindLabelCluster and kindLabelRole are how tools find kind's nodes.
	KindLabelCluster = "io.x-k8s.kind.cluster"
	kindLabelRole    = "io.x-k8s.kind.role"
)

// Role is what a container is for.
type Role string

// The roles of containers.
const (
	ControlPlane      = Role(config.ControlPlane)
	Worker            = Role(config.Worker)
	Balancer     Role = "external-load-balancer"
	Registry     Role = "registry"
	// A Forwarder publishes a Port.
	Forwarder Role = "port"
	PullCache Role = "pull-cache"
	// A Simulator runs the simulated nodes, and a Router leads to the Peers.
	Simulator Role = "simulator"
	Router    Role = "router"
	// A Restarter runs on each engine of a spread cluster, off its network.
	Restarter Role = "restarter"
	// A Claim never starts. It exists to reserve its name.
	Claim Role = "claim"
	// A Tool runs for the length of one command or, as a reaper, of one process.
	Tool Role = "tool"
)

// Identity is what every Docker object of a cluster is labelled with.
type Identity struct {
	Name string `json:"name"`
	ID   string `json:"id"`
	// Context is the name of the cluster's kubeconfig entries.
	Context string `json:"context"`
	// KindLabels gives its nodes kind's labels too, by which other tools find them.
	// It is known only from the Record.
	KindLabels bool `json:"kind,omitempty"`
	// Engines are the Docker contexts of a cluster that is spread over several, with commas between.
	Engines string `json:"engines,omitempty"`
	// Generation counts the restores of the cluster.
	Generation int `json:"generation,omitempty"`
	// Temporary says that the cluster ends with the processes that hold it.
	Temporary bool `json:"temporary,omitempty"`
	// Staged makes containers that do not count until their generation is committed.
	Staged bool `json:"-"`
	// Origin is set for a cluster that was made from a snapshot. It is known only from the Record.
	Origin Origin `json:"origin,omitzero"`
}

// Origin is the cluster that Kubernetes was installed on, whose keys and names its clones keep.
type Origin struct {
	Name string `json:"name"`
	ID   string `json:"id"`
}

// Installed returns the cluster that Kubernetes was installed on, which may be this one.
func (i Identity) Installed() Origin {
	return cmp.Or(i.Origin, Origin{Name: i.Name, ID: i.ID})
}

// Remedy returns the remedy of an action on the cluster, or on some of its nodes.
func (i Identity) Remedy(action string, nodes ...string) failure.Remedy {
	return failure.Remedy{Action: action, Cluster: i.Name, Nodes: strings.Join(nodes, " ")}
}

// Endpoint is the name that every running control plane answers to.
func (i Identity) Endpoint() string { return i.Installed().Name + "-api" }

// NameOf is the name of the cluster's first or only container of a role.
func (i Identity) NameOf(role Role) string { return i.Name + "-" + string(role) }

// Selector returns the label, as NAME=VALUE, that only this cluster's objects have.
func (i Identity) Selector() string { return labelID + "=" + i.ID }

// Labels returns those of a network or volume.
func (i Identity) Labels() map[string]string {
	labels := map[string]string{LabelCluster: i.Name, labelID: i.ID, labelContext: i.Context, labelFormat: strconv.Itoa(Format)}
	if i.Spread() {
		labels[labelEngines] = i.Engines
	}
	if i.Temporary {
		labels[labelTemporary] = "true"
	}
	if i.Generation > 0 {
		labels[labelGeneration] = strconv.Itoa(i.Generation)
	}
	return labels
}

// Label marks a container that is about to be created as the cluster's.
func (i Identity) Label(spec *engine.Spec, role Role) {
	labels := i.Labels()
	maps.Copy(labels, spec.Labels)
	labels[labelName], labels[labelRole] = spec.Name, string(role)
	if spec.Hostname != "" && spec.Hostname != spec.Name {
		labels[labelHostname] = spec.Hostname
	}
	var addresses []string
	for _, address := range spec.Endpoint.Addresses {
		addresses = append(addresses, address.String())
	}
	labels[labelNetwork], labels[labelAddresses] = spec.Endpoint.Network, strings.Join(addresses, ",")
	if i.KindLabels && (role == ControlPlane || role == Worker || role == Balancer) {
		labels[KindLabelCluster], labels[kindLabelRole] = i.Name, string(role)
	}
	spec.Labels = labels
	for v := range spec.Volumes {
		// A volume that comes with labels is shared with other clusters.
		if spec.Volumes[v].Labels != nil {
			continue
		}
		spec.Volumes[v].Labels = i.Labels()
		if spec.Volumes[v].Volume == "" {
			spec.Volumes[v].Labels[labelName] = spec.Name
		}
	}
	if i.Staged {
		spec.Name += stagedSuffix
	}
}

// NodeLabels returns what a node's container is labelled with beyond Label.
func NodeLabels(slot int, version, engineName string) map[string]string {
	return WithEngineLabel(map[string]string{labelSlot: strconv.Itoa(slot), labelVersion: version}, engineName)
}

// WithEngineLabel returns the labels of a container that is tied to one engine of a spread cluster, if it is.
func WithEngineLabel(labels map[string]string, engineName string) map[string]string {
	labels = maps.Collect(maps.All(labels))
	if engineName != "" {
		labels[labelEngine] = engineName
	}
	return labels
}

func identityOf(labels map[string]string) Identity {
	return Identity{
		Name: labels[LabelCluster], ID: labels[labelID], Context: labels[labelContext], Engines: labels[labelEngines],
		Temporary: labels[labelTemporary] != "",
	}
}

// LabelPullCache marks the volumes of pull caches, which belong to no cluster. Its
// value is the URL of the upstream, without credentials.
const LabelPullCache = "io.kjoin.pull-cache"

// LabelPullCacheLogin is "true" on such a volume if its images were pulled with credentials.
// It does not name the user, since some registries take a token in that place.
const LabelPullCacheLogin = "io.kjoin.pull-cache.login"
