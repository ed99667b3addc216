package create_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

func dryRun(t *testing.T, cfg *config.Cluster) (warnings string, err error) {
	t.Helper()
	resolved, _, err := cfg.Resolve()
	if err == nil {
		_, err = create.DryRun(resolved, create.Options{}, func(e event.Event) { warnings += e.Message + "\n" })
	}
	return warnings, err
}

func TestNodesShareNoPrivateState(t *testing.T) {
	host := t.TempDir()
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(host, link); err != nil {
		t.Skip(err)
	}
	at := func(target string) config.Mount { return config.Mount{HostPath: host, ContainerPath: target} }
	for _, test := range []struct {
		// The first node is a control plane.
		first, second config.Mount
		worker        bool
		patch, want   string
	}{
		{first: at("/var/lib/etcd"), second: at("/var//lib/etcd/"), want: "etcd's data"},
		{first: at("/var/lib/etcd"), second: config.Mount{HostPath: link, ContainerPath: "/var/lib/etcd"}, want: "etcd's data"},
		{first: at("/var/lib"), second: config.Mount{HostPath: host + "/etcd", ContainerPath: "/var/lib/etcd"}, want: "etcd's data"},
		{first: at("/data"), second: at("/data"), patch: "etcd: {local: {dataDir: /data/etcd}}", want: "etcd's data"},
		{first: at("/etc/kubernetes/pki"), second: at("/etc/kubernetes/pki"), want: "certificates"},
		{first: at("/etc/kubernetes/manifests"), second: at("/etc/kubernetes/manifests"), worker: true, want: "static pods"},
		{first: at("/var/lib/kubelet"), second: at("/var/lib/kubelet"), worker: true, want: "the kubelet's state"},
		{first: at("/var"), second: at("/var"), worker: true, want: "containerd's state"},
		{first: at("/var/lib/etcd"), second: at("/var/lib/etcd"), worker: true},
		{first: at("/var/lib/etcd"), second: config.Mount{HostPath: host + "/other", ContainerPath: "/var/lib/etcd"}},
		{first: at("/data"), second: at("/data")},
		{first: at("/var/lib/kubelet/config.json"), second: at("/var/lib/kubelet/config.json")},
		{first: at("/etc/kubernetes/pki/ca.crt"), second: at("/etc/kubernetes/pki/ca.crt")},
		{first: at("/etc"), second: at("/data"), want: "overlaps /etc/kjoin"},
		{first: at("/var/run"), second: at("/data"), want: "overlaps /run/kjoin"},
	} {
		cfg := fake.Config("demo", 2, 0)
		if test.worker {
			cfg.Nodes[1].Role = config.Worker
		}
		cfg.Nodes[0].ExtraMounts, cfg.Nodes[1].ExtraMounts = []config.Mount{test.first}, []config.Mount{test.second}
		cfg.KubeadmConfigPatches = []string{"kind: ClusterConfiguration\n" + test.patch}
		if _, err := dryRun(t, cfg); (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

func TestNewNodeSharesNoPrivateStateWithOneThatExists(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("demo", 1, 0)
		cfg.Nodes[0].ExtraMounts = []config.Mount{{HostPath: t.TempDir(), ContainerPath: "/var/lib/etcd"}}
		w.MustMake(cfg)
		w.WantOrder("API.MarkNodesDown", "API.RevokeToken")
		before := w.Snapshot()
		_, err := w.Add(t.Context(), "demo", config.ControlPlane, 1)
		w.WantError(err, failure.ErrInvalid, "demo-control-plane and demo-control-plane2 would share")
		cfg.Name = "other"
		w.WantError(w.Make(t.Context(), cfg, create.Options{}), failure.ErrInvalid, "demo-control-plane and other-control-plane would share")
		w.WantSnapshot(before)
	})
}

func TestVolatileEtcdIsWarnedOf(t *testing.T) {
	for local, want := range map[string]string{
		"dataDir: /tmp/etcd":                  "/tmp/etcd, in the node's memory",
		"dataDir: /var/run/etcd/":             "/var/run/etcd, in the node's memory",
		"dataDir: /dev/shm/etcd":              "/dev/shm/etcd, in the node's memory",
		"extraArgs: {data-dir: /elsewhere}":   "/elsewhere, inside etcd's own container",
		"extraArgs: {wal-dir: /tmp/wal}":      "/tmp/wal, inside etcd's own container",
		"extraArgs: {wal-dir: /var/lib/etcd}": "",
		"dataDir: /tmpetcd":                   "",
		"dataDir: /tmp/mounted/etcd":          "",
	} {
		cfg := fake.Config("demo", 1, 0)
		cfg.Nodes[0].ExtraMounts = []config.Mount{{HostPath: t.TempDir(), ContainerPath: "/tmp/mounted"}}
		cfg.KubeadmConfigPatches = []string{"kind: ClusterConfiguration\netcd: {local: {" + local + "}}"}
		if warnings, err := dryRun(t, cfg); err != nil || (warnings == "") != (want == "") || !strings.Contains(warnings, want) {
			t.Errorf("%s: got %q, %v", local, warnings, err)
		}
	}
}

func TestVolatileMemberOfSeveralIsToBeReplaced(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg, nodes := fake.Config("demo", 3, 0), []string{"control-plane3"}
		cfg.KubeadmConfigPatches = []string{"kind: ClusterConfiguration\netcd: {local: {dataDir: /tmp/etcd}}"}
		w.MustMake(cfg)
		before := w.Snapshot()
		w.WantError(lifecycle.Stop(t.Context(), w.Backend, "demo", nodes), failure.ErrRefused, "/tmp/etcd", failure.Force)
		w.WantSnapshot(before)
		w.Must(lifecycle.PowerOff(t.Context(), w.Backend, "demo", nodes))
		if warnings := w.Messages(event.Warning); !strings.Contains(warnings, "demo-control-plane3 keeps etcd's data in /tmp/etcd") {
			t.Errorf("the warnings are %q", warnings)
		}
		w.WantError(lifecycle.Start(t.Context(), w.Backend, "demo", nodes, lifecycle.StartOptions{}), failure.ErrRefused, "is gone", failure.ForceDeleteNode)
	})
}

func TestOnlyMountsThatSetUpChangesAreCovered(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("demo", 1, 1)
		for _, target := range []string{"/etc/hosts", "/etc/cni", "/etc/cni/net.d", "/etc/ssl", "/data"} {
			cfg.Nodes[0].ExtraMounts = append(cfg.Nodes[0].ExtraMounts, config.Mount{HostPath: "/absent" + target, ContainerPath: target})
		}
		cfg.Nodes[1].ExtraMounts = []config.Mount{{HostPath: "/absent", ContainerPath: "/etc/hosts"}, {HostPath: "/absent/a.sock", ContainerPath: "/var/run/a.sock"}}
		w.MustMake(cfg)
		got := w.File("demo-control-plane", nodefs.Covered) + "|" + w.File("demo-worker", nodefs.Covered) + "|" + w.File("demo-worker", nodefs.Sockets) + w.Spec("demo-worker").Binds[1].Target
		if want := "/etc/hosts\x00/etc/cni\x00||/run/a.sock\x00/run/kjoin/sockets/0"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestLockedKubeconfigUndoesNothing(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		lock := w.Kubeconfig + ".lock"
		lockLate := func(_ context.Context, call fake.Call) error {
			if call.Op == fake.Step && call.Detail == "finish" {
				return os.WriteFile(lock, nil, 0o600)
			}
			return nil
		}
		w.Intercept(lockLate)
		w.WantError(w.Make(t.Context(), fake.Config("demo", 1, 0), create.Options{}), failure.ErrBusy, "is running", lock, failure.ExportKubeconfig)
		w.Want("node", "demo-control-plane")
		w.Must(os.Remove(lock))
		deleteCluster(t, w, "demo")
		w.Intercept(nil)
		w.MustMake(fake.Config("demo", 1, 0))
		w.Intercept(lockLate)
		_, err := w.Add(t.Context(), "demo", config.ControlPlane, 1)
		w.WantError(err, failure.ErrBusy, "demo-control-plane2 joined", failure.ExportKubeconfig)
		w.Want("node", "demo-control-plane", "demo-control-plane2")
	})
}

func TestSecretsOfHooksAndPatchesShowNowhere(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("demo", 1, 0)
		cfg.Hooks.PostSetup = []string{"API_TOKEN=abc123 OTHER_SECRET='two words' login --password hunter22"}
		cfg.KubeadmConfigPatches = []string{"kind: ClusterConfiguration\napiServer: {extraArgs: {a: client-secret=def456}}"}
		// A program may print a secret without its name.
		w.Fail(&node.ExitError{Args: []string{"bash", "-ec", cfg.Hooks.PostSetup[0]}, Code: 1, Output: "refused abc123, def456 and hunter22"}, "Exec", "API_TOKEN")
		err := w.Make(t.Context(), cfg, create.Options{})
		w.WantError(err, nil, "refused REDACTED")
		documents, readErr := os.ReadFile(filepath.Join(w.LogDir, "demo-control-plane", "kubeadm.yaml"))
		w.Must(readErr)
		for _, secret := range []string{"abc123", "def456", "two words", "hunter22"} {
			if shown := err.Error() + string(documents); strings.Contains(shown, secret) {
				t.Errorf("%s is in:\n%s", secret, shown)
			}
		}
	})
}

func TestAddGivesOnlyNewWarnings(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("demo", 1, 0)
		cfg.KubeadmConfigPatches = []string{"kind: Misspelt\na: 1", "kind: JoinConfiguration\nnodeRegistration: {tants: []}"}
		w.MustMake(cfg)
		w.Forget()
		_, err := w.Add(t.Context(), "demo", config.Worker, 1)
		w.Must(err)
		if warnings := w.Messages(event.Warning); !strings.Contains(warnings, "tants") || strings.Contains(warnings, "Misspelt") {
			t.Errorf("the warnings are %q", warnings)
		}
	})
}
