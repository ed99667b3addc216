package cli

import (
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster"
)

// remedies has the command or flag for each action that the library may advise.
var remedies = map[string]string{
	"delete-cluster":    "run `kjoin delete cluster --name CLUSTER`",
	"start-cluster":     "run `kjoin start cluster --name CLUSTER`",
	"delete-node":       "run `kjoin delete node --name CLUSTER NODES`",
	"force-delete-node": "run `kjoin delete node --force --name CLUSTER NODES`",
	"start-node":        "run `kjoin start node NODES --name CLUSTER`",
	"export-kubeconfig": "run `kjoin export kubeconfig --name CLUSTER`",
	"build-node-image":  "run `kjoin build node-image`",
	"build-from-folder": "run `kjoin build node-image --from DIR`",
	"force":             "pass --force",
	"choose-subnet":     "pass --subnet",
	"choose-nodes":      "pass --nodes",
	"choose-kubeconfig": "pass --kubeconfig",
	"publish-api":       "pass --api-server-address 0.0.0.0",
}

// withRemedy adds the command or flag that carries out the library's advice.
func withRemedy(advice string, remedy cluster.Remedy) string {
	words, known := remedies[remedy.Action]
	if !known {
		return advice
	}
	return advice + ": " + strings.NewReplacer("CLUSTER", remedy.Cluster, "NODES", remedy.Nodes).Replace(words)
}
