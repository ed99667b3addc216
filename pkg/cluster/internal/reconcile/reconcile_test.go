package reconcile_test

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/cluster/internal/reconcile"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/current"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

const header = "kind: Cluster\napiVersion: kjoin/v1alpha1\nname: a\n"

const (
	plain   = "nodes: [{role: control-plane}, {role: worker}]\n"
	changed = `featureGates: {InPlacePodVerticalScaling: false}
registries: [{host: r.example, mirrors: ["https://m.example"]}]
ports: [{containerPort: 30080}]
nodes:
- {role: control-plane}
- {role: worker, labels: {tier: db}, taints: [{key: db, effect: PreferNoSchedule}], resources: {cpus: "1", memory: 1Gi}}
`
)

func apply(ctx context.Context, w *fake.World, fields string, options reconcile.Options) (reconcile.Result, error) {
	cfg, err := config.Read(strings.NewReader(header + fields))
	w.Must(err)
	cfg.KubernetesVersion, options.LogDir = cmp.Or(cfg.KubernetesVersion, config.DefaultKubernetesVersion), w.LogDir
	return reconcile.Cluster(ctx, w.Backend, cfg, options)
}

func mustApply(t *testing.T, w *fake.World, fields string) []string {
	t.Helper()
	result, err := apply(t.Context(), w, fields, reconcile.Options{})
	w.Must(err)
	return result.Changes
}

func open(t *testing.T, w *fake.World) *backend.Cluster {
	cluster, err := w.Backend.Open(t.Context(), "a")
	w.Must(err)
	return cluster
}

func configOf(t *testing.T, w *fake.World) *config.Cluster {
	cfg, err := current.Config(t.Context(), open(t, w))
	w.Must(err)
	return cfg
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheLeastChange(t *testing.T) {
	const cp = "nodes:\n- {role: control-plane}\n"
	patch := func(text string) string { return plain + "kubeadmConfigPatches: ['" + text + "']" }
	for fields, want := range map[string][]string{
		plain: nil,
		plain + "kubernetesVersion: '1.34'\nnetworking: {podSubnet: 10.244.0.0/16}": nil,
		patch("{kind: ClusterConfiguration}"):                                       nil,
		patch(`{kind: ClusterConfiguration, scheduler: {extraArgs: {v: "3"}}}`): {
			"restart kube-scheduler on a-control-plane", "update the ConfigMap kubeadm-config",
		},
		patch("{kind: KubeletConfiguration, maxPods: 9}"): {
			"restart kubelet on a-control-plane, a-worker", "update the ConfigMap kubelet-config",
		},
		plain + "runtimeConfig: {api/alpha: 'true'}": {"restart kube-apiserver on a-control-plane", "update the ConfigMap kubeadm-config"},
		plain + "registries: [{host: r.example, plainHTTP: true}]": {
			"update containerd's settings, registries and CAs on a-control-plane, a-worker",
		},
		plain + "ports: [{containerPort: 80, service: web}]":                 {"publish the port 80/tcp of default/web"},
		cp + "- {role: worker, labels: {a: b}}":                              {"change the label a of a-worker"},
		cp + "- {role: worker, extraPortMappings: [{containerPort: 30080}]}": {"stop the pods and replace the container of a-worker"},
		cp + "- {role: worker}\n- {role: worker}":                            {"add 1 worker"},
		cp: {"delete the node a-worker"},
	} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			mustApply(t, w, plain)
			before := w.Snapshot()
			result, err := apply(t.Context(), w, fields, reconcile.Options{DryRun: true})
			w.Must(err)
			equal(t, result.Changes, want)
			w.WantSnapshot(before)
		})
	}
}

func TestRefusalNamesEachFixedField(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		mustApply(t, w, plain)
		before := w.Snapshot()
		_, err := apply(t.Context(), w, `kubernetesVersion: "1.33"
sharedStorage: true
networking: {ipFamily: dual, kubeProxyMode: nftables, apiServerPort: 6444}
kubeadmConfigPatches: ['{kind: ClusterConfiguration, clusterName: b}']
nodes:
- {role: control-plane, labels: {a: b}}
- {role: worker, hooks: {postSetup: [date]}, extraMounts: [{hostPath: /, containerPath: /var/lib/kubelet}]}
`, reconcile.Options{Force: true})
		w.WantError(err, failure.ErrRefused, "no downgrade", "sharedStorage", "networking.ipFamily", "networking.podSubnet",
			"networking.kubeProxyMode", "networking.apiServerPort", "ClusterConfiguration.clusterName", "nodes[1].hooks", "nodes[1].extraMounts")
		w.WantSnapshot(before)
	})
}

func TestAHookIsTheSameWithOrWithoutTheFilesLastNewline(t *testing.T) {
	for _, fields := range []string{"hooks:\n  postSetup:\n  - |\n    date", "nodes:\n- role: control-plane\n  hooks:\n    preKubeadm:\n    - |\n      date"} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			mustApply(t, w, fields)
			equal(t, len(mustApply(t, w, fields+"\n")), 0)
			_, err := apply(t.Context(), w, fields+" -u\n", reconcile.Options{})
			w.WantError(err, failure.ErrRefused, "hooks")
		})
	}
}

func TestLimitsThatCannotHoldAreRefused(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		mustApply(t, w, "")
		before := w.Snapshot()
		_, err := apply(t.Context(), w, `nodes: [{role: control-plane, resources: {cpus: "99"}}]`, reconcile.Options{})
		w.WantError(err, failure.ErrRefused, "99 CPUs, but the engine has 4")
		_, err = apply(t.Context(), w, `nodes: [{role: control-plane, resources: {memory: 50Mi}}]`, reconcile.Options{})
		w.WantError(err, failure.ErrRefused, "given 50Mi of memory, but uses 100 MiB")
		request := create.Request{Role: config.Worker, Count: 1, Resources: config.Resources{CPUs: "99"}}
		_, err = create.Nodes(t.Context(), w.Backend, "a", request, create.Options{})
		w.WantError(err, failure.ErrRefused, "99 CPUs, but the engine has 4")
		w.WantSnapshot(before)
	})
}

func TestLossesNeedForce(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		mustApply(t, w, plain+"localRegistry: {}")
		w.Claims["a-worker"] = []string{"default/data"}
		before := w.Snapshot()
		_, err := apply(t.Context(), w, "", reconcile.Options{})
		w.WantError(err, failure.ErrRefused, "a-worker", "default/data", "local registry", failure.Force)
		w.WantSnapshot(before)
		_, err = apply(t.Context(), w, "", reconcile.Options{Force: true})
		w.Must(err)
		equal(t, len(open(t, w).LongRunning()), 1)
	})
}

func TestADeletedNodeComesBackUnderItsName(t *testing.T) {
	const fields = `nodes: [{role: control-plane}, {role: worker}, {role: worker, resources: {cpus: "1"}}, {role: worker, resources: {cpus: "2"}}]`
	fake.Run(t, func(t *testing.T, w *fake.World) {
		mustApply(t, w, fields)
		w.Must(remove.Nodes(t.Context(), w.Backend, "a", []string{"worker2"}, remove.NodeOptions{}))
		equal(t, mustApply(t, w, fields), []string{"add 1 worker"})
		equal(t, mustApply(t, w, fields), nil)
	})
}

func TestEachKillIsFinishedByTheSameApply(t *testing.T) {
	var want *config.Cluster
	command := func(ctx context.Context, w *fake.World) error {
		_, err := apply(ctx, w, changed, reconcile.Options{})
		return err
	}
	// Lifting a limit takes a new container, so the first config has limits too.
	first := strings.Replace(plain, "worker", `worker, resources: {cpus: "2", memory: 2Gi}`, 1)
	setUp := func(w *fake.World) {
		_, err := apply(context.Background(), w, first, reconcile.Options{})
		w.Must(err)
	}
	fake.SweepOf(t, []fake.Fault{fake.Kill}, setUp, command, func(t *testing.T, w *fake.World, _ fake.Fault, _ fake.Outcome) {
		// The lock of a killed command expires.
		time.Sleep(24 * time.Hour)
		mustApply(t, w, changed)
		equal(t, mustApply(t, w, changed), nil)
		want = cmp.Or(want, configOf(t, w))
		equal(t, configOf(t, w), want)
		equal(t, open(t, w).Record.Unfinished, state.Work{})
		mustApply(t, w, first)
	})
}

func TestAFailedChangeIsUndone(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		mustApply(t, w, plain)
		before := configOf(t, w)
		var once sync.Once
		w.Intercept(func(_ context.Context, call fake.Call) (err error) {
			if call.Has("a-worker", "reconfigure generate") {
				once.Do(func() { err = fake.ErrInjected })
			}
			return err
		})
		_, err := apply(t.Context(), w, plain+"featureGates: {A: true}", reconcile.Options{})
		w.WantError(err, fake.ErrInjected, "a-worker", "undone")
		equal(t, len(w.Calls("a-control-plane", "reconfigure generate")), 2)
		equal(t, configOf(t, w), before)
		equal(t, mustApply(t, w, plain), nil)
	})
}

func TestConfigHasNoDefaultsAndNoSecrets(t *testing.T) {
	const fields = `registries: [{host: r.example, username: me, password: swordfish}]
containerdConfigPatches: ["[a]\npassword = \"sailfish\""]
localRegistry: {}
ports: [{containerPort: 30080}]
`
	fake.Run(t, func(t *testing.T, w *fake.World) {
		mustApply(t, w, fields)
		_, err := w.Add(t.Context(), "a", config.Worker, 1)
		w.Must(err)
		cfg := configOf(t, w)
		equal(t, cfg, &config.Cluster{
			Kind: config.Kind, APIVersion: config.APIVersion, Name: "a", KubernetesVersion: config.DefaultKubernetesVersion,
			Nodes:                   []config.Node{{Role: config.ControlPlane}, {Role: config.Worker}},
			Ports:                   []config.PortMapping{{ContainerPort: 30080}},
			ContainerdConfigPatches: []string{"[a]\npassword = 'REDACTED'\n"},
			Registries:              []config.Registry{{Host: "r.example", Username: "me", PasswordEnv: "KJOIN_PASSWORD_R_EXAMPLE"}},
			LocalRegistry:           &config.LocalRegistry{},
		})
		result, err := reconcile.Cluster(t.Context(), w.Backend, cfg, reconcile.Options{})
		w.Must(err)
		equal(t, result.Changes, nil)
		stored := open(t, w).Record.Config
		equal(t, []string{stored.Registries[0].Password, stored.ContainerdConfigPatches[0]}, []string{"swordfish", "[a]\npassword = \"sailfish\""})

		cfg.ContainerdConfigPatches[0] += "other = 1"
		_, err = reconcile.Cluster(t.Context(), w.Backend, cfg, reconcile.Options{})
		w.WantError(err, failure.ErrInvalid, "REDACTED")
	})
}
