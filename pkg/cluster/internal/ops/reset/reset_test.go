package reset_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/reset"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

const controlPlane = "demo-control-plane"

// set writes keys below /registry/, and deletes those without a value.
func set(w *fake.World, values map[string]string) {
	for key, value := range values {
		var data []byte
		if value != "" {
			data = []byte(value)
		}
		w.SetKey(controlPlane, "/registry/"+key, data)
	}
}

func contents(w *fake.World) map[string]string {
	values := map[string]string{}
	for key, entry := range w.Keys(controlPlane, "/registry/") {
		values[strings.TrimPrefix(key, "/registry/")] = string(entry.Value)
	}
	return values
}

func prepare(w *fake.World, values map[string]string) {
	w.MustMake(fake.Config("demo", 1, 1))
	set(w, values)
	w.Must(reset.Checkpoint(context.Background(), w.Backend, "demo", 0))
}

func run(ctx context.Context, w *fake.World) error {
	return reset.Cluster(ctx, w.Backend, "demo", time.Minute)
}

func TestWhatIsRewound(t *testing.T) {
	const then, now = `{"spec": 1}`, `{"spec": 2}`
	const counted, recounted = `{"metadata": {"generation": 1}, "status": 1}`, `{"metadata": {"generation": 1}, "status": 2}`
	// Each key has its value at the checkpoint, before the reset and after it.
	keys := map[string][3]string{
		"configmaps/a/new":                              {"", now, ""},
		"configmaps/a/changed":                          {then, now, then},
		"configmaps/a/deleted":                          {then, "", then},
		"secrets/a/encrypted":                           {"k8s:enc:1", "k8s:enc:2", "k8s:enc:1"},
		"example.com/widgets/a/status":                  {counted, recounted, counted},
		"deployments/a/status":                          {counted, recounted, recounted},
		"cronjobs/a/status":                             {counted, recounted, recounted},
		"deployments/a/spec":                            {counted, `{"metadata": {"generation": 2}}`, counted},
		"events/a/new":                                  {"", now, ""},
		"events/a/expired":                              {then, "", ""},
		"events/a/earlier":                              {then, now, now},
		"masterleases/10.0.0.2":                         {then, "", ""},
		"minions/demo-worker":                           {then, now, now},
		"minions/demo-control-plane":                    {then, "", then},
		"minions/simulated":                             {"", now, ""},
		"leases/kube-node-lease/demo-worker":            {"", now, now},
		"leases/kube-node-lease/simulated":              {"", now, ""},
		"leases/kube-system/apiserver-abc":              {"", now, now},
		"leases/a/leader":                               {then, now, now},
		"services/specs/a/web":                          {then, then, then},
		"endpointslices/a/web-bcd25":                    {then, "", ""},
		"endpointslices/a/web-xz987":                    {"", now, now},
		"endpointslices/a/web-outer":                    {then, now, then},
		"endpointslices/a/gone-bcd25":                   {"", now, ""},
		"services/endpoints/a/web":                      {then, now, then},
		"services/endpoints/default/kubernetes":         {then, now, now},
		"configmaps/kube-public/local-registry-hosting": {then, now, now},
	}
	column := func(i int) map[string]string {
		values := map[string]string{}
		for key, row := range keys {
			values[key] = row[i]
		}
		return values
	}
	fake.Run(t, func(t *testing.T, w *fake.World) {
		prepare(w, column(0))
		for key, row := range keys {
			if row[1] != row[0] {
				set(w, map[string]string{key: row[1]})
			}
		}
		w.Must(run(t.Context(), w))
		for key, want := range column(2) {
			if got := contents(w)[key]; got != want {
				t.Errorf("%s is %q, want %q", key, got, want)
			}
		}
	})
}

func TestWatchersSeeOrdinaryEvents(t *testing.T) {
	const first = `{"metadata": {"uid": "1"}}`
	fake.Run(t, func(t *testing.T, w *fake.World) {
		prepare(w, map[string]string{"secrets/a/changed": first, "secrets/a/replaced": first, "secrets/a/terminating": first})
		set(w, map[string]string{
			"secrets/a/changed":     `{"metadata": {"uid": "1"}, "data": {}}`,
			"secrets/a/replaced":    `{"metadata": {"uid": "2"}}`,
			"secrets/a/terminating": `{"metadata": {"uid": "1", "deletionTimestamp": "2026-01-01T00:00:00Z"}}`,
		})
		w.Must(run(t.Context(), w))
		revisions := map[int64]bool{}
		for key, entry := range w.Keys(controlPlane, "/registry/secrets/") {
			if created := entry.Created == entry.Modified; created == strings.HasSuffix(key, "changed") {
				t.Errorf("%s was created anew: %t", key, created)
			}
			revisions[entry.Modified] = true
		}
		if len(revisions) != 3 {
			t.Errorf("the three changes have the revisions %v", revisions)
		}
	})
}

func TestAnEncryptedObjectIsCreatedAnewOnlyIfItWasReplaced(t *testing.T) {
	const key = "/registry/secrets/a/b"
	fake.Run(t, func(t *testing.T, w *fake.World) {
		prepare(w, map[string]string{"secrets/a/b": "k8s:enc:saved"})
		for _, replaced := range []bool{false, true, false, true} {
			if replaced {
				w.SetKey(controlPlane, key, nil)
			}
			w.SetKey(controlPlane, key, []byte("k8s:enc:other"))
			w.Must(run(t.Context(), w))
			if entry := w.Keys(controlPlane, key)[key]; entry.Created == entry.Modified != replaced || string(entry.Value) != "k8s:enc:saved" {
				t.Errorf("got %+v for an object that was replaced: %t", entry, replaced)
			}
		}
	})
}

// onEachList calls write whenever a reset lists etcd's keys.
func onEachList(w *fake.World, write func()) {
	w.Intercept(func(_ context.Context, call fake.Call) error {
		if call.Has("ListKeys") {
			write()
		}
		return nil
	})
}

func TestAControllerHasTheLastWord(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		prepare(w, nil)
		onEachList(w, func() { set(w, map[string]string{"configmaps/a/insisted": "{}"}) })
		w.Must(run(t.Context(), w))
		if warnings := w.Messages(event.Warning); !strings.Contains(warnings, "configmaps a/insisted") {
			t.Errorf("the warnings are %q", warnings)
		}
	})
}

func TestANodeThatKeepsChangingIsNamed(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		prepare(w, nil)
		onEachList(w, func() { w.RegisterAgain("demo-worker") })
		w.Must(run(t.Context(), w))
		if warnings := w.Messages(event.Warning); !strings.Contains(warnings, "nodes demo-worker") {
			t.Errorf("the warnings are %q", warnings)
		}
	})
}

func TestEtcdIsCompacted(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		prepare(w, nil)
		w.Forget()
		w.Must(run(t.Context(), w))
		if calls := w.Calls("Compact"); len(calls) != 1 {
			t.Errorf("got the calls %v", calls)
		}
	})
}

func TestAControllerThatIsQuickerIsOverwritten(t *testing.T) {
	const name, saved, other = "serviceaccounts/a/default", `{"metadata": {"uid": "1"}}`, `{"metadata": {"uid": "2"}}`
	fake.Run(t, func(t *testing.T, w *fake.World) {
		prepare(w, map[string]string{name: saved})
		set(w, map[string]string{name: other})
		w.Intercept(func(context.Context, fake.Call) error {
			if contents(w)[name] == "" {
				set(w, map[string]string{name: other})
			}
			return nil
		})
		w.Must(run(t.Context(), w))
		if got := contents(w)[name]; got != saved {
			t.Errorf("got %s", got)
		}
	})
}

func TestAClientThatGoesOnIsNamed(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		prepare(w, nil)
		onEachList(w, func() { set(w, map[string]string{fmt.Sprint("secrets/a/generated-", time.Now().UnixNano()): "{}"}) })
		err := run(t.Context(), w)
		if err == nil || errors.Is(err, failure.ErrTimeout) || !strings.Contains(err.Error(), "secrets a/generated-") {
			t.Errorf("got %v", err)
		}
	})
}

func TestAnAddedNodeStays(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		prepare(w, nil)
		_, err := w.Add(t.Context(), "demo", config.Worker, 1)
		w.Must(err)
		before := w.Node("demo-worker2")
		set(w, map[string]string{"minions/demo-worker2": "{}", "csinodes/demo-worker2": "{}"})
		w.RegisterAgain("demo-worker2")
		w.Must(run(t.Context(), w))
		if got := w.Node("demo-worker2").Annotations; len(got) == 0 || !cmp.Equal(got, before.Annotations) || len(contents(w)) != 3 {
			t.Errorf("its annotations are %v, and the objects %v", got, contents(w))
		}
	})
}

func TestResetWithAFaultAnywhere(t *testing.T) {
	saved := map[string]string{"namespaces/default": "{}", "secrets/a/deleted": "{}", "secrets/a/replaced": `{"metadata": {"uid": "1"}}`}
	changes := map[string]string{"secrets/a/new": "{}", "secrets/a/deleted": "", "secrets/a/replaced": `{"metadata": {"uid": "2"}}`}
	setUp := func(w *fake.World) { prepare(w, saved); set(w, changes) }
	fake.Sweep(t, setUp, run, func(t *testing.T, w *fake.World, _ fake.Fault, result fake.Outcome) {
		if result.Err != nil {
			// This outlasts the lock of a killed command.
			time.Sleep(time.Hour)
			w.Must(run(t.Context(), w))
		}
		if diff := cmp.Diff(saved, contents(w)); diff != "" {
			t.Error(diff)
		}
		time.Sleep(time.Hour)
		set(w, changes)
	})
}
