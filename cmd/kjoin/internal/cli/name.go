package cli

import (
	"cmp"
	"errors"
	"regexp"

	"github.com/spf13/cobra"
)

// nameFlag is --name, with its defaults from the environment and the program name.
type nameFlag struct {
	identity
	given, fromEnv string
}

func (a *app) addName(command *cobra.Command, name *nameFlag) {
	*name = nameFlag{identity: a.identity, fromEnv: a.Getenv(a.nameEnv)}
	command.Flags().VarP(name, "name", "n", "the cluster's name (default $"+a.nameEnv+", or "+a.program+")")
	completeFlag(command, "name", a.completeClusters())
}

func (n *nameFlag) Set(text string) error {
	// `delete cluster --name "$UNSET"` must not delete the default cluster. kind
	// accepts an empty name, and its scripts may rely on that.
	if text == "" && !n.kind {
		return errors.New("the name is empty")
	}
	n.given = text
	return nil
}

func (n *nameFlag) String() string { return n.given }
func (*nameFlag) Type() string     { return "NAME" }

// or returns the cluster's name, which is fallback unless the user chose one.
func (n *nameFlag) or(fallback string) string { return cmp.Or(n.given, n.fromEnv, fallback, n.program) }

// cluster returns the cluster's name.
func (n *nameFlag) cluster() string { return n.or("") }

var fullNodeName = regexp.MustCompile(`^(.+)-(?:control-plane|worker)\d*$`)

// clusterOf returns the name of the cluster that the nodes belong to. Unless the user has chosen
// one, it reads that from a node's full name, which works even if the container is gone.
func (n *nameFlag) clusterOf(nodes []string) (string, error) {
	// A clone's Node objects have the names of another cluster's nodes.
	if chosen := cmp.Or(n.given, n.fromEnv); chosen != "" {
		return chosen, nil
	}
	clusterName := ""
	for _, node := range nodes {
		name := n.cluster()
		if match := fullNodeName.FindStringSubmatch(node); match != nil {
			name = match[1]
		}
		if clusterName != "" && clusterName != name {
			return "", usagef("the nodes are of two clusters, %q and %q; name those of one", clusterName, name)
		}
		clusterName = name
	}
	return cmp.Or(clusterName, n.cluster()), nil
}
