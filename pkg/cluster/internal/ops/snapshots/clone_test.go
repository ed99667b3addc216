package snapshots_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

func deleteCluster(w *fake.World, name string) {
	_, err := remove.Cluster(context.Background(), w.Backend, name, remove.ClusterOptions{})
	w.Must(err)
}

func TestACloneKnowsItsNodesByTheirObjectsNames(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 3))
		// The fake's kubeadm ignores such a patch.
		w.Must(state.UpdateRecord(t.Context(), w, "demo", func(record *state.Record) {
			const patch = "{kind: JoinConfiguration, nodeRegistration: {name: patched}}"
			record.Config.Nodes[3].KubeadmConfigPatches = []string{patch}
		}))
		w.Must(save(t.Context(), w))
		w.Must(clone(t.Context(), w, "saved", "second"))
		second, err := w.Backend.Open(t.Context(), "second")
		w.Must(err)
		for name, want := range map[string]string{
			"demo-worker": "second-worker", "worker": "second-worker", "patched": "second-worker3",
		} {
			if n, err := second.Node(name); err != nil || n.Name() != want {
				t.Errorf("%s is %s, %v, want %s", name, n.Name(), err, want)
			}
		}
		w.Must(lifecycle.Disconnect(t.Context(), w.Backend, "second", []string{"demo-worker"}))
		if open(w, "second")[1].Connected() || !open(w, "demo")[1].Connected() {
			t.Error("want only the clone's worker disconnected")
		}

		w.Vanish("second-worker2")
		w.Must(remove.Nodes(t.Context(), w.Backend, "second", []string{"demo-worker2"},
			remove.NodeOptions{Force: true}))
		second, err = w.Backend.Open(t.Context(), "second")
		w.Must(err)
		if removed := second.Removed(second.Record); len(removed) > 0 {
			t.Errorf("the record still has %v", removed)
		}
	})
}

// volume is a bound PersistentVolume at a path of one node, or with no node of any.
type volume struct {
	claim, path, node string
	deleted           bool
}

func (v volume) object() corev1.PersistentVolume {
	object := corev1.PersistentVolume{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolume"}}
	object.Spec.ClaimRef = &corev1.ObjectReference{Namespace: "shop", Name: v.claim}
	object.Spec.HostPath = &corev1.HostPathVolumeSource{Path: v.path}
	if v.node != "" {
		onNode := corev1.NodeSelectorRequirement{
			Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{v.node},
		}
		object.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{onNode}}},
		}}
	}
	return object
}

// databaseOf returns the file of an etcd that has held one volume.
func databaseOf(t *testing.T, w *fake.World, v volume) []byte {
	value, err := json.Marshal(v.object())
	w.Must(err)
	key := protowire.AppendString(protowire.AppendTag(nil, 1, protowire.BytesType),
		"/registry/persistentvolumes/"+v.claim)
	put := protowire.AppendBytes(protowire.AppendTag(slices.Clone(key), 5, protowire.BytesType), value)
	changes := map[string][]byte{fmt.Sprintf("%017d", 1): put}
	if v.deleted {
		changes[fmt.Sprintf("%017dt", 2)] = key
	}
	file := filepath.Join(t.TempDir(), "db")
	db, err := bbolt.Open(file, 0o600, &bbolt.Options{NoSync: true})
	w.Must(err)
	w.Must(db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucket([]byte("key"))
		w.Must(err)
		for revision, change := range changes {
			w.Must(bucket.Put([]byte(revision), change))
		}
		return nil
	}))
	w.Must(db.Close())
	data, err := os.ReadFile(file)
	w.Must(err)
	return data
}

func TestACloneSharesNoVolume(t *testing.T) {
	const claims, claim = "/var/local-path-provisioner", "/var/local-path-provisioner/pvc-1"
	for name, test := range map[string]struct {
		mount   string
		volume  volume
		refused bool
	}{
		"a claim in the mount":      {claims, volume{path: claim, node: "demo-worker"}, true},
		"a volume of any node":      {"/data", volume{path: "/data/"}, true},
		"a volume around the mount": {"/data/db", volume{path: "/data"}, true},
		"a claim of another node":   {claims, volume{path: claim, node: "demo-control-plane"}, false},
		"a claim that was deleted":  {claims, volume{path: claim, deleted: true}, false},
		"a claim elsewhere":         {"/src", volume{path: claim}, false},
	} {
		t.Run(name, func(t *testing.T) {
			fake.Run(t, func(t *testing.T, w *fake.World) {
				folder, err := filepath.EvalSymlinks(t.TempDir())
				w.Must(err)
				test.volume.claim = "db"
				cfg := fake.Config("demo", 1, 1)
				cfg.Nodes[1].ExtraMounts = []config.Mount{{HostPath: folder, ContainerPath: test.mount}}
				w.MustMake(cfg)
				database := node.File{Path: "/var/lib/etcd/member/snap/db", Data: databaseOf(t, w, test.volume)}
				w.Must(open(w, "demo")[0].WriteFiles(t.Context(), database))
				w.Must(save(t.Context(), w))
				before := w.Snapshot()
				err = clone(t.Context(), w, "saved", "second")
				if !test.refused {
					w.Must(err)
					wantParts(t, w.Messages(event.Warning), folder+` with the cluster "demo"`)
					return
				}
				w.WantError(err, failure.ErrRefused, "the claim shop/db in "+folder, `"demo"`)
				w.WantSnapshot(before)
				if started := w.Calls("Start second-control-plane "); len(started) > 0 {
					t.Error("the clone ran")
				}
				w.Must(restore(t.Context(), w, "demo"))
				deleteCluster(w, "demo")
				w.Must(clone(t.Context(), w, "saved", "second"))
				w.WantError(clone(t.Context(), w, "saved", "demo"), failure.ErrRefused, `with the cluster "second"`)
			})
		})
	}
}

// readyPod returns a pod that has just become Ready.
func readyPod() *corev1.Pod {
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db", UID: "db"},
		Spec:       corev1.PodSpec{NodeName: "demo-control-plane"},
		Status: corev1.PodStatus{
			Conditions:        []corev1.PodCondition{ready},
			ContainerStatuses: []corev1.ContainerStatus{{Name: "main", State: running}},
		},
	}
}

func saveWithPod(t *testing.T, w *fake.World) {
	w.MustMake(fake.Config("demo", 1, 0))
	w.SetPod("demo-control-plane", readyPod())
	time.Sleep(time.Minute)
	w.Must(save(t.Context(), w))
}

func TestRestoreAndCloneWaitForTheWorkloads(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		saveWithPod(t, w)
		const start = time.Minute
		began := time.Now()
		time.AfterFunc(start, func() { w.SetPod("demo-control-plane", readyPod()) })
		w.Must(restore(t.Context(), w, "demo"))
		if took := time.Since(began); took < start {
			t.Errorf("the restore returned after %s, before the pod was Ready again", took)
		}
		w.WantError(restore(t.Context(), w, "demo"), failure.ErrTimeout, "shop/db")
		w.WantError(clone(t.Context(), w, "saved", "second"), failure.ErrTimeout, "shop/db")
	})
}

func TestAsKindACloneThatIsNotReadyOnlyWarns(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		saveWithPod(t, w)
		w.Backend.Conventions.WaitOnlyWarns = true
		w.Intercept(func(ctx context.Context, call fake.Call) error {
			if call.Has("API.AwaitNode") {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		w.Must(clone(t.Context(), w, "saved", "second"))
		wantParts(t, w.Messages(event.Warning), "still pending: second-control-plane", "shop/db")
	})
}

func TestARestoreKeepsTheUsersNetworks(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		prepare(w, 1)
		_, err := w.CreateNetwork(t.Context(), engine.Network{Name: "mine"})
		w.Must(err)
		w.Must(w.Connect(t.Context(), "demo-worker", engine.Endpoint{Network: "mine"}))
		w.Must(restore(t.Context(), w, "demo"))
		nodes := open(w, "demo")
		if slices.Contains(nodes[0].Networks, "mine") || !slices.Contains(nodes[1].Networks, "mine") {
			t.Errorf("the nodes are on %q and %q", nodes[0].Networks, nodes[1].Networks)
		}

		w.Must(lifecycle.Stop(t.Context(), w.Backend, "demo", nil))
		w.Must(w.RemoveNetwork(t.Context(), "mine"))
		w.Must(restore(t.Context(), w, "demo"))
		if warnings := w.Messages(event.Warning); !strings.Contains(warnings, "mine is gone, so demo-worker") {
			t.Errorf("the warnings are %q", warnings)
		}
	})
}

func TestOnlyAnotherNameGivesUpAChosenPort(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("demo", 1, 0)
		cfg.Nodes[0].ExtraPortMappings = []config.PortMapping{
			{ContainerPort: 80, HostPort: 18473, ListenAddress: "127.0.0.1"},
		}
		w.MustMake(cfg)
		w.Must(save(t.Context(), w))
		deleteCluster(w, "demo")
		taken, err := net.Listen("tcp", "127.0.0.1:18473")
		w.Must(err)
		defer taken.Close()
		w.WantError(clone(t.Context(), w, "saved", "demo"), failure.ErrRefused, "host port 18473")
		w.Must(clone(t.Context(), w, "saved", "second"))
		wantParts(t, w.Messages(event.Warning), "the host port 18473 is in use")
	})
}
