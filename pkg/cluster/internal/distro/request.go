package distro

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/config"
)

// Request is what a command that makes nodes asks of the distribution.
type Request struct {
	Cluster state.Identity
	Config  *config.Cluster
	Nodes   []machine.Spec
	// Host is zero in a dry run.
	Host   engine.Info
	Tokens Tokens
	// Wait is the command's time limit, which the distribution's own follow; 0 keeps those.
	Wait time.Duration
}

// TokenTTL is the backstop for a command that is killed before it revokes its tokens.
func (r Request) TokenTTL() time.Duration { return max(r.Wait, deadline.DefaultWait) + time.Minute }

// ProviderID returns the ID by which cloud providers for kind find a node's container.
func (r Request) ProviderID(spec machine.Spec) string {
	// A clone's nodes keep the names, and so the IDs, that they had in another cluster.
	cluster := spec.Name[:max(0, strings.LastIndex(spec.Name, "-"+string(spec.Config.Role)))]
	return fmt.Sprintf("kind://docker/%s/%s", cluster, spec.Name)
}

// Tokens are what the join tokens of one command are made from.
type Tokens struct {
	// Given is the user's token, if any.
	Given string
	seed  string
}

// NewTokens returns Tokens whose secrets no other command has.
func NewTokens(given string) Tokens { return Tokens{Given: given, seed: rand.Text()} }

// Secret returns 16 random characters of a bootstrap token. They are the same for one
// purpose, and say nothing about those for another.
func (t Tokens) Secret(purpose string) string {
	sum := sha256.Sum256([]byte(t.seed + purpose))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:10]))
}

// Facts is what follows from a config and its patches before the nodes have addresses.
type Facts struct {
	// Ranges, Storage and Distribution are set when the nodes include the bootstrap node.
	Storage      Storage
	Ranges       state.Ranges
	Distribution state.Distribution
	// Keys is how many keys to make while the bootstrap node boots.
	Keys int
	// Image, if set, has the distribution's own programs, and the engine must have it before the plan runs.
	Image    string
	Warnings []string
	Nodes    map[string]NodeFacts
}

// NodeFacts are the Facts of one node.
type NodeFacts struct {
	// ObjectName is that of its Node object, which a patch may have set.
	ObjectName string
	// Labels are those that its kubelet does not set.
	Labels map[string]string
	// Marks are what the distribution itself sets on its Node, only once.
	Marks kube.Registration
	// Documents are its configuration as YAML, with placeholders for addresses and secrets.
	Documents []byte
}

// ObjectName returns the name of a node's Node object.
func (f Facts) ObjectName(node string) string { return f.Nodes[node].ObjectName }

// CreationFacts returns the Facts of the nodes in the Record's config, which are those of the create or the last apply.
func (d Distribution) CreationFacts() (Facts, error) {
	cfg := d.Record.Config
	request := Request{Cluster: d.Record.Identity, Config: cfg}
	first := slices.IndexFunc(cfg.Nodes, func(n config.Node) bool { return n.Role == config.ControlPlane })
	for slot, name := range cfg.NodeNames() {
		request.Nodes = append(request.Nodes, machine.Spec{Name: name, Slot: slot, Config: cfg.Nodes[slot], Image: d.Record.Images[slot], Bootstrap: slot == first})
	}
	return d.Facts(request)
}
