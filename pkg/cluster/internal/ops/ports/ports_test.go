package ports_test

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/ports"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

func add(t *testing.T, w *fake.World, text, service string) ([]state.Port, error) {
	mappings, err := config.ParsePorts(text)
	w.Must(err)
	return ports.Add(t.Context(), w.Backend, "demo", mappings, service)
}

func stored(t *testing.T, w *fake.World) (hosts []string) {
	cluster, err := w.Backend.Open(t.Context(), "demo")
	w.Must(err)
	for _, port := range cluster.Record.Ports {
		hosts = append(hosts, port.Host())
	}
	return hosts
}

func TestPortsFollowTheCluster(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		cfg := fake.Config("demo", 1, 0)
		cfg.Ports = []config.PortMapping{{HostPort: 18080, ContainerPort: 30080}}
		w.MustMake(cfg)
		_, err := add(t, w, "18080:53/udp", "")
		w.Must(err)
		_, err = add(t, w, "0.0.0.0:18080:80", "")
		w.WantError(err, failure.ErrRefused, "127.0.0.1:18080/tcp is in use")

		before := w.Snapshot()
		w.Must(lifecycle.Stop(t.Context(), w.Backend, "demo", nil))
		if left := strings.Join(w.Snapshot(), "\n"); strings.Contains(left, "running") {
			t.Errorf("something still runs:\n%s", left)
		}
		_, err = add(t, w, "80", "")
		w.WantError(err, failure.ErrRefused, failure.StartCluster)
		w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{}))
		w.WantSnapshot(before)
		if !slices.Contains(before, "container demo-port-18080 running kept=true [kjoin-demo]") {
			t.Errorf("the port would not come back with the engine: %q", before)
		}

		_, err = w.Add(t.Context(), "demo", config.Worker, 1)
		w.Must(err)
		nodes, err := w.ReadFile(t.Context(), "demo-port-18080-udp", nodefs.ForwardNodes)
		if strings.Count(string(nodes), "\n") != 2 {
			t.Errorf("the port knows the nodes %q (%v)", nodes, err)
		}

		w.WantError(ports.Delete(t.Context(), w.Backend, "demo", []ports.Selector{{Port: 18080}, {Port: 1}}), failure.ErrNotFound, "127.0.0.1:18080/udp")
		w.Must(ports.Delete(t.Context(), w.Backend, "demo", []ports.Selector{{Port: 18080, Protocol: config.TCP}}))
		if got := stored(t, w); !slices.Equal(got, []string{"127.0.0.1:18080/udp"}) {
			t.Errorf("the ports are %q", got)
		}
		w.Want("container", "demo-control-plane", "demo-port-18080-udp", "demo-state", "demo-worker")
	})
}

func TestAFailureAtAnyCallChangesNothing(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 3, 0))
		before := w.Snapshot()
		for at := int64(1); ; at++ {
			var calls atomic.Int64
			w.Intercept(func(_ context.Context, call fake.Call) error {
				if call.Op != fake.Step && !call.Has("-lock") && calls.Add(1) == at {
					return errors.New("injected")
				}
				return nil
			})
			_, err := add(t, w, "18080-18081:80-81", "")
			w.Intercept(nil)
			if err == nil && calls.Load() < at {
				return
			}
			if err == nil {
				w.Must(ports.Delete(t.Context(), w.Backend, "demo", []ports.Selector{{Port: 18080}, {Port: 18081}}))
			}
			w.WantSnapshot(before)
			if got := stored(t, w); len(got) > 0 {
				t.Fatalf("after a failure at call %d, the record has %q", at, got)
			}
		}
	})
}

// wantListedOrClosed checks that each forwarder that runs is a stored port's.
func wantListedOrClosed(t *testing.T, w *fake.World) *backend.Cluster {
	t.Helper()
	cluster, err := w.Backend.Open(t.Context(), "demo")
	w.Must(err)
	for _, forwarder := range cluster.With(state.Forwarder) {
		listed := slices.ContainsFunc(cluster.Record.Ports, func(port state.Port) bool {
			return cluster.ForwarderName(port) == forwarder.Name()
		})
		if forwarder.Running() && !listed {
			t.Errorf("%s is open, and not listed", forwarder.Name())
		}
	}
	return cluster
}

func TestAPortIsListedOrClosedWhereverItsCommandEnds(t *testing.T) {
	mappings := []config.PortMapping{{HostPort: 18080, ContainerPort: 80}, {HostPort: 18081, ContainerPort: 81}}
	both := []ports.Selector{{Port: 18080}, {Port: 18081}}
	var before []string
	fake.Sweep(t, func(w *fake.World) {
		w.MustMake(fake.Config("demo", 3, 0))
		before = w.Snapshot()
	}, func(ctx context.Context, w *fake.World) error {
		if _, err := ports.Add(ctx, w.Backend, "demo", mappings, ""); err != nil {
			return err
		}
		return ports.Delete(ctx, w.Backend, "demo", both)
	}, func(t *testing.T, w *fake.World, _ fake.Fault, _ fake.Outcome) {
		// The lock names this process, which lives on.
		w.Must(w.Remove(t.Context(), "demo-lock"))
		wantListedOrClosed(t, w)
		w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{}))
		for _, port := range wantListedOrClosed(t, w).Record.Ports {
			w.Must(ports.Delete(t.Context(), w.Backend, "demo", []ports.Selector{{Port: port.HostPort}}))
		}
		w.WantSnapshot(before)
	})
}

func TestAnAddThatWasKilledBeforeItsPortOpenedCanRunAgain(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 0))
		var killed atomic.Bool
		w.Intercept(func(_ context.Context, call fake.Call) error {
			if killed.CompareAndSwap(false, call.Has("Start demo-port")); killed.Load() && !call.Has("-lock") {
				return fake.ErrInjected
			}
			return nil
		})
		_, err := add(t, w, "18080:80", "")
		w.WantError(err, fake.ErrInjected)
		w.Intercept(nil)
		_, err = add(t, w, "18080:80", "")
		w.Must(err)
		if got := stored(t, w); len(got) != 1 || !wantListedOrClosed(t, w).With(state.Forwarder)[0].Running() {
			t.Errorf("the ports are %q, in %q", got, w.Snapshot())
		}
	})
}

const services = `apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec: {ipFamilies: [IPv4], clusterIPs: [10.96.0.5], ports: [{port: 80, protocol: TCP, targetPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata: {name: six, namespace: default}
spec: {ipFamilies: [IPv6], clusterIPs: ["fd00:10:96::5"], ports: [{port: 80, protocol: TCP}]}
---
apiVersion: v1
kind: Service
metadata: {name: db, namespace: data}
spec: {clusterIP: None, ports: [{name: a, port: 80, protocol: TCP, targetPort: http}, {name: b, port: 81, protocol: TCP, targetPort: other}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: db-1, namespace: data, labels: {kubernetes.io/service-name: db}}
ports: [{name: a, port: 8080}]
---
apiVersion: v1
kind: Service
metadata: {name: alias, namespace: default}
spec: {type: ExternalName, externalName: elsewhere.invalid}
`

func TestServicesOfEachType(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(&config.Cluster{Name: "demo", Networking: config.Networking{IPFamily: config.DualStack}})
		cluster, err := w.Backend.Open(t.Context(), "demo")
		w.Must(err)
		api, _, err := cluster.API(t.Context())
		w.Must(err)
		objects, err := kube.Decode([]byte(services))
		w.Must(errors.Join(err, api.Create(t.Context(), objects)))

		before := w.Snapshot()
		for _, tc := range []struct {
			port, service string
			kind          error
			words         string
		}{
			{"80", "wbe", failure.ErrNotFound, "alias, six, web"},
			{"8080", "web", failure.ErrNotFound, "its ports are: 80/tcp"},
			{"80/udp", "web", failure.ErrNotFound, "no port 80/udp"},
			{"80", "a/b/c", failure.ErrInvalid, "NAMESPACE/NAME"},
			{"127.0.0.1::80", "six", failure.ErrInvalid, "no IPv4 address"},
			{"81", "data/db", failure.ErrRefused, "no pod yet"},
		} {
			_, err := add(t, w, tc.port, tc.service)
			w.WantError(err, tc.kind, tc.words)
		}
		w.WantSnapshot(before)

		for name, want := range map[string]state.PortService{
			"web":     {Namespace: "default", Name: "web", Address: netip.MustParseAddr("10.96.0.5"), TargetPort: 80},
			"six":     {Namespace: "default", Name: "six", Address: netip.MustParseAddr("fd00:10:96::5"), TargetPort: 80},
			"data/db": {Namespace: "data", Name: "db", TargetPort: 8080},
			"alias":   {Namespace: "default", Name: "alias", TargetPort: 80},
		} {
			added, err := add(t, w, "80", name)
			w.Must(err)
			if diff := cmp.Diff(want, *added[0].Service, cmpopts.EquateComparable(netip.Addr{})); diff != "" || added[0].HostAddress.Is6() != want.Address.Is6() {
				t.Errorf("%s is on %s (-want +got):\n%s", name, added[0].Host(), diff)
			}
		}
	})
}
