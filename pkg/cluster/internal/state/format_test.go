package state_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

// plant makes the node that the files in testdata describe. Those stand for
// clusters on people's machines, so they must never be edited.
func plant(t *testing.T, w *fake.World, format int, change func(labels map[string]string)) []byte {
	t.Helper()
	text, err := os.ReadFile(fmt.Sprintf("testdata/format%d-labels.json", format))
	w.Must(err)
	var labels map[string]string
	w.Must(json.Unmarshal(text, &labels))
	change(labels)
	w.Guest(engine.Spec{Name: "old-control-plane", Labels: labels})
	record, err := os.ReadFile(fmt.Sprintf("testdata/format%d-record.json", format))
	w.Must(err)
	w.Must(w.WriteFiles(t.Context(), "old-control-plane", []node.File{{Path: "/etc/kjoin/cluster.json", Data: record}, {Path: "/etc/kjoin/complete"}}))
	return record
}

func TestEveryFormatOpens(t *testing.T) {
	for format := 1; format <= state.Format; format++ {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			plant(t, w, format, func(map[string]string) {})
			cluster, err := w.Backend.Open(t.Context(), "old")
			w.Must(err)
			n, record, layout := cluster.Complete[0], cluster.Record, network.Of(cluster.Record)
			got := fmt.Sprintln(record.Name, record.ID, record.Context, record.KindLabels, n.Role, n.Slot, n.Version, n.Network, n.Addresses, record.Nodes, "\n",
				layout.Node(0), layout.Balancer(), layout.Registry(), layout.PodRanges(2), layout.ClusterDNS, layout.DNSDomain, layout.MTU, "\n",
				record.Endpoint(), cluster.Distro.Etcd(n).CA, record.Images[0].Ref, record.Images[0].Helper, record.Proxy, state.Secrets(record.Config))
			const want = `old k3v7q2m5x4ab kind-old true control-plane 0 v1.34.3 kjoin-old [172.30.1.10 fd6b:6a6f:696e::800a] [{old-control-plane control-plane 0   <nil>}] ` + `
 [172.30.1.10 fd6b:6a6f:696e::800a] [172.30.1.2 fd6b:6a6f:696e::8002] [172.30.1.3 fd6b:6a6f:696e::8003] [10.244.2.0/24 fd00:10:244:2::/64] 10.96.0.10 cluster.local 1400 ` + `
 old-api /etc/kubernetes/pki/etcd/ca.crt kjoin.invalid/node:v1.34.3-0123456789ab helper:1 { http://proxy.invalid:3128 .corp.invalid} [secret]
`
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("format %d (-want +got):\n%s", format, diff)
			}
		})
	}
}

// A field that was renamed or dropped would be missing when the record is written again.
func TestUpdateKeepsEveryField(t *testing.T) {
	for format := 1; format <= state.Format; format++ {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			var before, after map[string]json.RawMessage
			w.Must(json.Unmarshal(plant(t, w, format, func(map[string]string) {}), &before))
			w.Must(state.UpdateRecord(t.Context(), w, "old", func(*state.Record) {}))
			w.Must(json.Unmarshal([]byte(w.File("old-control-plane", "/etc/kjoin/cluster.json")), &after))
			if format == 1 {
				before["distribution"] = fmt.Appendf(nil, `{"name": "kubeadm", "settings": %s}`, before["facts"])
				delete(before, "facts")
			}
			before["format"], before["revision"] = []byte("2"), []byte("1")
			for field := range before {
				want, err := yaml.JSONToYAML(before[field])
				w.Must(err)
				if got, _ := yaml.JSONToYAML(after[field]); string(got) != string(want) {
					t.Errorf("format %d: %s is\n%swant\n%s", format, field, got, want)
				}
			}
		})
	}
}

func TestNewestRevisionCounts(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 3, 0))
		nodes := func() string {
			cluster, err := w.Backend.Open(t.Context(), "demo")
			w.Must(err)
			return fmt.Sprint(cluster.Record.Revision, cluster.Record.Nodes[3:])
		}
		_, err := w.Add(t.Context(), "demo", config.Worker, 2)
		w.Must(err)
		w.Must(remove.Nodes(t.Context(), w.Backend, "demo", []string{"worker"}, remove.NodeOptions{}))
		if got := nodes(); got != "2 [{demo-worker2 worker 4   <nil>}]" {
			t.Errorf("after an add and a delete, got %s", got)
		}
		injected := errors.New("injected")
		w.Fail(injected, "WriteFiles demo-control-plane ")
		w.WantError(state.UpdateRecord(t.Context(), w, "demo", func(record *state.Record) { record.Nodes = record.Nodes[:3] }), injected)
		if got := nodes(); got != "3 []" {
			t.Errorf("after a change that missed the first control plane, got %s", got)
		}
	})
}

func TestDamagedRecordIsReadFromAnotherNode(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 3, 0))
		damage := func(name string) {
			w.Must(w.WriteFiles(t.Context(), name, []node.File{{Path: "/etc/kjoin/cluster.json", Data: []byte(`{"format": 2, "na`)}}))
		}
		damage("demo-control-plane")
		w.Fail(errors.New("it is dead"), "WriteFiles demo-control-plane ")
		w.Must(remove.Nodes(t.Context(), w.Backend, "demo", []string{"control-plane"}, remove.NodeOptions{}))
		damage("demo-control-plane2")
		damage("demo-control-plane3")
		_, err := w.Backend.Open(t.Context(), "demo")
		w.WantError(err, nil, "cluster.json in demo-control-plane2", "cluster.json in demo-control-plane3")
	})
}

func TestNewerFormatIsRefusedButCanBeDeleted(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		plant(t, w, state.Format, func(labels map[string]string) { labels["io.kjoin.format"] = fmt.Sprint(state.Format + 1) })
		cluster, err := state.Find(t.Context(), w, "old")
		w.Must(err)
		_, err = w.Backend.Open(t.Context(), "old")
		w.WantError(err, failure.ErrRefused, "newer kjoin", "upgrade")
		w.Must(cluster.Remove(t.Context()))
		w.WantSnapshot(nil)
	})
}

func TestFindNamesWhatExists(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		_, err := state.Find(t.Context(), w, "demo")
		w.WantError(err, failure.ErrNotFound, "nor any other")
		w.MustMake(fake.Config("b", 1, 0))
		w.MustMake(fake.Config("a", 1, 0))
		_, err = state.Find(t.Context(), w, "demo")
		w.WantError(err, failure.ErrNotFound, "the clusters are: a, b")
	})
}
