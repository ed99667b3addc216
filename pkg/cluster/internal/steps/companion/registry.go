package companion

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

const localRegistryConfig = `version: 0.1
log: {level: warn}
http: {addr: ":%d"}
storage:
  filesystem: {rootdirectory: /var/lib/registry}
  delete: {enabled: true}
`

// noTraces keeps distribution 3 from trying to send traces.
const noTraces = "OTEL_TRACES_EXPORTER=none"

// registry is the local image registry.
func registry(record *state.Record) []Companion {
	settings := record.Config.LocalRegistry
	if settings == nil {
		return nil
	}
	return []Companion{{
		Name: record.NameOf(state.Registry), Title: "registry", Program: new(nodeimage.Distribution()),
		Fix:    "to get a local registry back, restore a snapshot, or delete the cluster and create it again",
		Remedy: record.Remedy(failure.DeleteCluster),
		Describe: func(engine.Info) (engine.Spec, []node.File, error) {
			const path = "/etc/kjoin/registry.yaml"
			spec := engine.Spec{
				Command:  []string{"registry", "serve", path},
				Env:      []string{noTraces},
				Endpoint: engine.Endpoint{Network: record.Network.Name, Addresses: network.Of(record).Registry()},
				Ports:    []engine.Port{network.PortOf(network.RegistryMapping(*settings))},
				Volumes:  []engine.Mount{{Target: nodefs.RegistryStorage}},
			}
			config := fmt.Appendf(nil, localRegistryConfig, network.RegistryPort)
			return spec, []node.File{{Path: path, Mode: 0o644, Data: config}}, nil
		},
		Await: func(ctx context.Context, self state.Container, nodes []state.Container) error {
			return awaitAnswer(ctx, nodes[0], fmt.Sprintf("http://%s:%d/v2/", self.Addresses[0], network.RegistryPort))
		},
	}}
}

// RegistryHosting is the ConfigMap by which tools such as Tilt find a local registry.
func RegistryHosting(record *state.Record) *corev1.ConfigMap {
	onHost, onNetwork := network.RegistryHosts(record)
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: "local-registry-hosting", Namespace: metav1.NamespacePublic},
		Data: map[string]string{
			"localRegistryHosting.v1": fmt.Sprintf("host: %q\nhostFromClusterNetwork: %q\n", onHost, onNetwork),
		},
	}
}
