package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

// fill gives each string and int64 in a struct a value that follows from its field's name.
func fill(v reflect.Value) {
	for field, value := range v.Fields() {
		switch {
		case !field.IsExported():
		case value.Kind() == reflect.String:
			value.SetString(field.Name)
		case value.Kind() == reflect.Int64:
			value.SetInt(int64(len(field.Name)))
		case value.Kind() == reflect.Struct:
			fill(value)
		}
	}
}

// wantSameFields compares two structs of different types, by their fields' names and values.
func wantSameFields(t *testing.T, public, internal any) {
	t.Helper()
	if got, want := fmt.Sprintf("%+v", public), fmt.Sprintf("%+v", internal); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEventKeepsEveryField(t *testing.T) {
	var sent event.Event
	fill(reflect.ValueOf(&sent).Elem())
	var got Event
	Options{OnEvent: func(e Event) { got = e }}.sink()(sent)
	wantSameFields(t, got, sent)
}

func TestErrorKeepsEveryField(t *testing.T) {
	internal := &failure.Error{Err: ErrBusy}
	fill(reflect.ValueOf(internal).Elem())
	var public *Error
	if !errors.As(errors.Join(ErrExists, fmt.Errorf("wrapped: %w", internal)), &public) {
		t.Fatal("errors.As finds no Error")
	}
	wantSameFields(t, *public, *internal)
	if public.Error() != internal.Error() || !errors.Is(public, ErrBusy) {
		t.Errorf("got %q, want %q with its cause", public, internal)
	}
}

// TestEveryMethodReturnsAnError finds the methods by reflection, so it covers those that are added later.
func TestEveryMethodReturnsAnError(t *testing.T) {
	special := map[reflect.Type]any{
		reflect.TypeFor[string]():         "demo",
		reflect.TypeFor[[]string]():       []string{"demo"},
		reflect.TypeFor[[]Port]():         []Port{{HostPort: 80}},
		reflect.TypeFor[ExecOptions]():    ExecOptions{Command: []string{"true"}},
		reflect.TypeFor[UpgradeOptions](): UpgradeOptions{Image: "demo"},
	}
	fake.Run(t, func(t *testing.T, w *fake.World) {
		special[reflect.TypeFor[context.Context]()] = t.Context()
		w.Fail(failure.WithFix(ErrNoEngine, "start it"))
		p := &Provider{backend: w.Backend}
		for _, receiver := range []any{p, &Cluster{provider: p, name: "demo"}} {
			for method, bound := range reflect.ValueOf(receiver).Methods() {
				if slices.Contains([]string{"Close", "Name"}, method.Name) {
					continue
				}
				var args []reflect.Value
				for in := range bound.Type().Ins() {
					arg := reflect.Zero(in)
					if value, ok := special[in]; ok {
						arg = reflect.ValueOf(value)
					}
					args = append(args, arg)
				}
				call := bound.Call
				if bound.Type().IsVariadic() {
					call = bound.CallSlice
				}
				results := call(args)
				err, _ := results[len(results)-1].Interface().(error)
				details, ok := errors.AsType[*Error](err)
				if !ok || details.Fix != "start it" || !errors.Is(err, ErrNoEngine) {
					t.Errorf("%s: got %v, with the details %#v", method.Name, err, details)
				}
			}
		}
	})
}

func TestRelaySizes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if relaySizes(t.Context(), nil) != nil {
			t.Error("a command without a terminal gets one")
		}
		sizes := make(chan TerminalSize, 2)
		sizes <- TerminalSize{Width: 80, Height: 24}
		sizes <- TerminalSize{Width: 100, Height: 30}
		close(sizes)
		var got []engine.Size
		for size := range relaySizes(t.Context(), sizes) {
			got = append(got, size)
		}
		if want := []engine.Size{{Width: 80, Height: 24}, {Width: 100, Height: 30}}; !cmp.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		// The bubble fails if this relay, which nothing reads, outlives its context.
		unread := make(chan TerminalSize)
		relaySizes(t.Context(), unread)
		unread <- TerminalSize{}
	})
}

func TestNode(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		w.MustMake(fake.Config("demo", 1, 1))
		cluster := &Cluster{provider: &Provider{backend: w.Backend}, name: "demo"}
		worker, err := cluster.Node(t.Context(), "worker")
		w.Must(err)
		w.Must(cluster.Stop(t.Context(), StopOptions{}))
		w.Must(worker.WriteFiles(t.Context(), node.File{Path: "/etc/mine", Data: []byte("text")}))
		data, err := worker.ReadFile(t.Context(), "/etc/mine")
		w.Must(err)
		if worker.Name() != "demo-worker" || string(data) != "text" {
			t.Errorf("got %q from %s", data, worker.Name())
		}
		_, err = worker.ReadFile(t.Context(), "/etc/missing")
		w.WantError(err, fs.ErrNotExist)
		_, err = cluster.Node(t.Context(), "worker2")
		w.WantError(err, ErrNotFound)
	})
}
