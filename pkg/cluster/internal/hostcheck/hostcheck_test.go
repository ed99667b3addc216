package hostcheck_test

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/hostcheck"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func TestEnginesThatCannotRunACluster(t *testing.T) {
	for want, change := range map[string]func(*engine.Info){
		"switch Docker to Linux":          func(host *engine.Info) { host.OSType = "windows" },
		"upgrade to Podman 5.1":           func(host *engine.Info) { host.Podman, host.Version = true, "4.9.3" },
		"upgrade to Docker 20.10":         func(host *engine.Info) { host.APIVersion = "1.40" },
		"rootless Docker needs cgroup v2": func(host *engine.Info) { host.Rootless, host.CgroupV1 = true, true },
		"userns-remap":                    func(host *engine.Info) { host.Remap = true },
		"Delegate=yes":                    func(host *engine.Info) { host.Rootless, host.Limits = true, false },
		"cgroup_enable=memory":            func(host *engine.Info) { host.Limits = false },
		"the engine has 1":                func(host *engine.Info) { host.CPUs = 1 },
	} {
		w, cfg := fake.New(t), fake.Config("demo", 1, 0)
		cfg.Nodes[0].Resources.CPUs = "1500m"
		w.Must(hostcheck.Before(w.Backend, cfg))
		change(&w.Backend.Host)
		w.WantError(hostcheck.Before(w.Backend, cfg), failure.ErrRefused, want)
	}
}

func TestLittleMemoryOnlyWarns(t *testing.T) {
	w := fake.New(t)
	w.Backend.Host.Memory = 2 << 30
	w.Must(hostcheck.Before(w.Backend, fake.Config("demo", 3, 1)))
	if warnings := w.Messages(event.Warning); !strings.Contains(warnings, "has 2.0 GiB, and 4 nodes want 2.2") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestPortInUseCountsOnlyOnTheEnginesMachine(t *testing.T) {
	w := fake.New(t)
	if !w.Backend.Host.SharesHost() {
		t.Skip("in a container, ports are not checked")
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	w.Must(err)
	defer listener.Close()
	cfg := fake.Config("demo", 1, 0)
	cfg.Networking.APIServerAddress, cfg.Networking.APIServerPort = "127.0.0.1", int32(listener.Addr().(*net.TCPAddr).Port)
	w.WantError(hostcheck.Before(w.Backend, cfg), failure.ErrRefused, listener.Addr().String()+"/tcp is in use")
	w.Backend.Host.Host = "ssh://engine.invalid"
	w.Must(hostcheck.Before(w.Backend, cfg))
}

func TestProbeAsksOnlyWhatTheConfigNeeds(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.Lacks = []string{"ipvs", "ipv6"}
		probe := func(family config.IPFamily, mode config.ProxyMode) error {
			cfg := &config.Cluster{Networking: config.Networking{IPFamily: family, KubeProxyMode: mode}}
			return hostcheck.Probe(t.Context(), w.Backend, state.Identity{Name: cfg.Name}, cfg, nodeimage.DefaultName(config.DefaultKubernetesVersion))
		}
		if w.Must(probe(config.IPv4, config.IPTablesProxy)); len(w.Calls()) > 0 {
			t.Errorf("the default config costs %q", w.Calls())
		}
		w.Must(probe(config.IPv4, config.NFTablesProxy))
		w.WantError(probe(config.IPv4, config.IPVSProxy), failure.ErrRefused, "modprobe ip_vs")
		w.WantError(probe(config.DualStack, config.IPTablesProxy), failure.ErrRefused, "lacks ipv6")
		w.WantSnapshot(nil)
	})
}

func TestInotifyOfARemoteEngineIsCheckedForManyNodes(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.Backend.Host.Host, w.InotifyInstances = "ssh://engine.invalid", 128
		probe := func(workers int) {
			cfg := fake.Config("demo", 1, workers)
			cfg.Networking.IPFamily = config.IPv4
			w.Must(hostcheck.Probe(t.Context(), w.Backend, state.Identity{Name: cfg.Name}, cfg, nodeimage.DefaultName(config.DefaultKubernetesVersion)))
		}
		if probe(4); len(w.Calls()) > 0 {
			t.Errorf("five nodes cost %q", w.Calls())
		}
		probe(12)
		want := "on engine.invalid, inotify allows 128 instances and 524288 watches, which is little for 13 nodes; fix: sudo sysctl fs.inotify.max_user_instances=624 "
		if warnings := w.Messages(event.Warning); !strings.Contains(warnings, want) {
			t.Errorf("the warnings are %q", warnings)
		}
		w.Fail(errors.New("injected"), "Run")
		probe(12)
	})
}

func TestDoctor(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		check := func(want string) {
			t.Helper()
			var got []string
			for _, finding := range hostcheck.Doctor(t.Context(), w.Backend) {
				if finding.Level != hostcheck.OK && finding.Fix != "" {
					got = append(got, string(finding.Level)+" "+finding.Check)
				}
			}
			if strings.Join(got, ", ") != want {
				t.Errorf("got %q, want %q", got, want)
			}
			w.WantSnapshot(nil)
		}
		check("")
		w.Lacks = []string{"nfqueue"}
		check("warning network policy")
		w.Lacks = []string{"iptables", "ipvs"}
		check("failure iptables, warning ipvs")
		w.Fail(errors.New("unable to apply caps"), "Run")
		check("failure privileged containers")
		w.Untag(nodeimage.DefaultName(config.DefaultKubernetesVersion))
		check("failure privileged containers")
		w.Untag(nodeimage.OfficialName(config.DefaultKubernetesVersion))
		// Its store still shows that it is a node image.
		check("failure privileged containers")
	})
}

func TestDoctorUsesAnyNodeImage(t *testing.T) {
	for name, want := range map[string]string{"debian:13": "node image", "mirror.test/kindest/node:v1.29.0": "privileged containers"} {
		w := fake.New(t)
		w.AddImage(name, engine.Image{Architecture: "amd64"})
		if got := hostcheck.Doctor(t.Context(), w.Backend)[3].Check; got != want {
			t.Errorf("%s: got the check %q, want %q", name, got, want)
		}
	}
}
