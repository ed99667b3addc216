package companion

import (
	"crypto/sha256"
	"fmt"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/kwok"
	"github.com/kjoin/kjoin/pkg/node"
)

// simulator runs kwok. It is no pod, so that no reset, drain or policy can stop it.
func simulator(record *state.Record) []Companion {
	if record.SimulatedCount() == 0 {
		return nil
	}
	const kubeconfig, stages = "/etc/kjoin/kubeconfig", "/etc/kjoin/stages.yaml"
	return []Companion{{
		Name: record.NameOf(state.Simulator), Title: "node simulator", Program: new(nodeimage.Kwok()), Kubeconfig: kubeconfig,
		Need: Replaceable, Loss: "its simulated nodes turn NotReady",
		Describe: func(engine.Info) (engine.Spec, []node.File, error) {
			// No network routes either range.
			pods := "240.0.0.1/8"
			if record.Ranges.ClusterDNS.Is6() {
				pods = "100::1/64"
			}
			return engine.Spec{
				Command: []string{
					kwok.Program, "--kubeconfig", kubeconfig, "--config", stages, "--cidr", pods,
					"--manage-nodes-with-label-selector", config.SimulatedKey, "--node-lease-duration-seconds", "0",
					// It would log each renewal of each Lease.
					"-v", "WARN",
				},
				Labels:   map[string]string{labelSettings: fmt.Sprintf("%.8x", sha256.Sum256(kwok.Stages))},
				Endpoint: engine.Endpoint{Network: record.Network.Name}, StopSignal: "SIGKILL",
			}, []node.File{{Path: stages, Mode: 0o644, Data: kwok.Stages}}, nil
		},
	}}
}
