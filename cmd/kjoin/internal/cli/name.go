package cli

import (
	"cmp"
	"errors"
	"regexp"

	"github.com/spf13/cobra"
)

// nameFlag is --name, with what stands in for it when it is left out.
type nameFlag struct {
	persona
	given, fromEnv string
}

func (a *app) addName(command *cobra.Command, name *nameFlag) {
	*name = nameFlag{persona: a.persona, fromEnv: a.Getenv(a.nameVariable)}
	command.Flags().VarP(name, "name", "n", "the cluster's name (default $"+a.nameVariable+", or "+a.program+")")
	completeFlag(command, "name", a.completeClusters)
}

func (n *nameFlag) Set(text string) error {
	// `delete cluster --name "$UNSET"` must not hit the default cluster. Scripts
	// written for kind may count on just that.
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

// clusterOf returns the name of the cluster that has some nodes. A node's full
// name tells, even when its container has vanished.
func (n *nameFlag) clusterOf(nodes []string) (string, error) {
	if n.given != "" {
		return n.given, nil
	}
	owner := ""
	for _, node := range nodes {
		name := n.cluster()
		if match := fullNodeName.FindStringSubmatch(node); match != nil {
			name = match[1]
		}
		if owner != "" && owner != name {
			return "", usagef("the nodes are of two clusters, %q and %q; name those of one", owner, name)
		}
		owner = name
	}
	return cmp.Or(owner, n.cluster()), nil
}
