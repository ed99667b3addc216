package current

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/stack"
	"github.com/kjoin/kjoin/pkg/config"
)

// WithDecisions returns a resolved config as the cluster would store it, with what its create has decided where the config is silent.
func WithDecisions(cluster *backend.Cluster, resolved *config.Cluster) config.Cluster {
	asked, made := stack.ForRecord(*resolved), cluster.Record.Config
	networking := &asked.Networking
	// A cluster from before these two settings has neither.
	if made.Networking.EnforceNetworkPolicy != nil {
		networking.EnforceNetworkPolicy = cmp.Or(networking.EnforceNetworkPolicy, new(!networking.DisableDefaultCNI))
	}
	if made.Networking.LoadBalancerServices != nil {
		networking.LoadBalancerServices = cmp.Or(networking.LoadBalancerServices, new(servesByDefault(cluster)))
	}
	if asked.LocalRegistry != nil && made.LocalRegistry != nil {
		asked.LocalRegistry = new(*asked.LocalRegistry)
		asked.LocalRegistry.Port = cmp.Or(asked.LocalRegistry.Port, made.LocalRegistry.Port)
	}
	return asked
}

func servesByDefault(cluster *backend.Cluster) bool {
	return cluster.Distro.HasKubeProxy() && !cluster.Record.KindLabels
}

// Differences returns the paths of the fields in which two resolved configs differ, but for the version, the nodes, the ports and the peers.
// It shows no value, since one may be secret.
func Differences(a, b config.Cluster) []string {
	for _, each := range []*config.Cluster{&a, &b} {
		each.Kind, each.APIVersion, each.KubernetesVersion, each.Nodes, each.Ports, each.Connect = "", "", "", nil, nil, nil
		each.Networking.OverlayEncrypted = new(network.IsEncrypted(each.Networking))
		each.Hooks = withoutFinalNewlines(each.Hooks)
	}
	return differentFields("", encode(a), encode(b))
}

// withoutFinalNewlines trims each command. A YAML block at the end of a file ends in a newline only if the file does.
func withoutFinalNewlines(hooks config.Hooks) config.Hooks {
	for _, commands := range []*[]string{&hooks.PreKubeadm, &hooks.PostKubeadm, &hooks.PostSetup} {
		*commands = slices.Clone(*commands)
		for i, command := range *commands {
			(*commands)[i] = strings.TrimRight(command, "\n")
		}
	}
	return hooks
}

func encode[T config.Cluster | config.Node](value T) json.RawMessage {
	data, _ := json.Marshal(value) // encoding these types cannot fail
	return data
}

// differentFields returns the sorted paths at which two JSON objects differ, down to what is no object.
func differentFields(prefix string, a, b json.RawMessage) (paths []string) {
	var left, right map[string]json.RawMessage
	if json.Unmarshal(a, &left) != nil || json.Unmarshal(b, &right) != nil {
		return []string{strings.TrimSuffix(prefix, ".")}
	}
	for _, key := range state.Union(slices.Collect(maps.Keys(left)), slices.Collect(maps.Keys(right))) {
		if !bytes.Equal(left[key], right[key]) {
			paths = append(paths, differentFields(prefix+key+".", left[key], right[key])...)
		}
	}
	return paths
}

// HasSubnets reports whether a cluster's network has each range of a config's subnet.
func HasSubnets(record *state.Record, subnets string) bool {
	for subnet := range strings.SplitSeq(subnets, ",") {
		is := func(block state.Block) bool { return block.Subnet.String() == subnet }
		if subnet != "" && !slices.ContainsFunc(record.Network.Blocks, is) {
			return false
		}
	}
	return true
}

// RegistryAliases returns the registries that kjoin has given a clone, by which its pods find the local
// registry under the port that it had in the snapshot.
func RegistryAliases(record *state.Record) []config.Registry {
	if record.Config.LocalRegistry == nil || record.ClonedFrom.IsZero() {
		return nil
	}
	_, onNetwork := network.RegistryHosts(record)
	return slices.DeleteFunc(slices.Clone(record.Config.Registries), func(r config.Registry) bool {
		isLoopback := strings.HasPrefix(r.Host, "localhost:") || strings.HasPrefix(r.Host, "127.0.0.1:")
		return !isLoopback || !r.PlainHTTP || !slices.Equal(r.Mirrors, []string{"http://" + onNetwork})
	})
}
