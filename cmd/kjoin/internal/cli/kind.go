package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/config"
)

// kindVersion is the release of kind whose commands and files kjoin follows.
// Tools compare it with the oldest that they work with.
const kindVersion = "0.33.0"

// persona is what depends on the name that the program was started by.
type persona struct {
	// kind is set when it stands in for kind.
	kind bool
	// program is also the name of the default cluster.
	program      string
	nameVariable string
}

func personaOf(path string) persona {
	if strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe") == "kind" {
		return persona{kind: true, program: "kind", nameVariable: "KIND_CLUSTER_NAME"}
	}
	return persona{program: config.DefaultName, nameVariable: "KJOIN_CLUSTER_NAME"}
}

// followKindVariables applies what kind takes from the environment for a new cluster.
func (a *app) followKindVariables(cfg *config.Cluster) {
	cfg.Networking.Network = cmp.Or(a.Getenv("KIND_EXPERIMENTAL_DOCKER_NETWORK"), cfg.Networking.Network)
	if provider := a.Getenv("KIND_EXPERIMENTAL_PROVIDER"); provider != "" && provider != "docker" {
		a.warn("KIND_EXPERIMENTAL_PROVIDER=" + provider + " is ignored: this is kjoin, which runs clusters on Docker only")
	}
}

// list describes the clusters. As kind it leaves out those that were not made
// as kind: tools would look for their kind-NAME contexts, or delete them all.
func (p persona) list(ctx context.Context, provider *cluster.Provider) ([]cluster.Info, error) {
	infos, err := provider.List(ctx)
	return slices.DeleteFunc(infos, func(info cluster.Info) bool { return p.kind && info.Context != "kind-"+info.Name }), err
}
