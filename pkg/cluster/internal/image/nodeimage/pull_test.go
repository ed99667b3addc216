package nodeimage_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

var (
	errOffline = failure.Errorf(engine.ErrNoRegistry, "no such host")
	errLimited = errors.New("toomanyrequests")
)

// online runs a test with no image source set, and a registry that has the default.
func online(t *testing.T, test func(*testing.T, *fake.World, nodeimage.Builder)) {
	run(t, func(t *testing.T, w *fake.World, b nodeimage.Builder) {
		b.Source = ""
		w.Registry["kindest/node:v1.37.0"] = engine.Image{ID: "newest", Architecture: "amd64"}
		test(t, w, b)
	})
}

func addFromPackages(w *fake.World) {
	labels := map[string]string{"io.kjoin.image.origin": "packages"}
	w.AddImage(nodeimage.DefaultName(version), engine.Image{Architecture: "amd64", Labels: labels})
}

// failPulls has the next pulls fail with some errors, one each.
func failPulls(w *fake.World, errs ...error) {
	w.Intercept(func(_ context.Context, call fake.Call) (err error) {
		if call.Op == "Pull" && len(errs) > 0 {
			err, errs = errs[0], errs[1:]
		}
		return err
	})
}

func TestAPullIsTriedAgain(t *testing.T) {
	for _, errs := range [][]error{
		{errLimited, errLimited, errLimited}, {errOffline}, {errLimited, errOffline, errOffline},
	} {
		online(t, func(t *testing.T, w *fake.World, b nodeimage.Builder) {
			failPulls(w, errs...)
			if image, err := b.ForVersion(t.Context(), ""); err != nil || image.ID != "newest" {
				t.Errorf("after %v: got %+v, %v", errs, image, err)
			}
			failPulls(w, errs...)
			ref, err := b.Companion(t.Context(), nodeimage.HAProxy())
			if err != nil || !strings.HasPrefix(ref, "haproxy:") {
				t.Errorf("after %v: got %s, %v", errs, ref, err)
			}
		})
	}
}

func TestARegistryThatAnswersGivesItsOwnError(t *testing.T) {
	denied := failure.Errorf(engine.ErrPullDenied, "unauthorized")
	missing := failure.Errorf(failure.ErrNotFound, "manifest unknown")
	for cause, tries := range map[error]int{errLimited: 4, denied: 1, missing: 1} {
		online(t, func(t *testing.T, w *fake.World, b nodeimage.Builder) {
			w.Fail(cause, "Pull")
			_, baseErr := b.ForVersion(t.Context(), "")
			_, companionErr := b.Companion(t.Context(), nodeimage.HAProxy())
			wantCalls(t, w, 2*tries, 0)
			addFromPackages(w)
			_, besideStandIn := b.ForVersion(t.Context(), "")
			for _, err := range []error{baseErr, companionErr, besideStandIn} {
				if w.WantError(err, nil, cause.Error()); strings.Contains(err.Error(), "packages") {
					t.Errorf("%v led to a build: %v", cause, err)
				}
			}
		})
	}
}

func TestAnImageFromPackagesStandsInOnlyWhileNoRegistryAnswers(t *testing.T) {
	refused := func(context.Context) error { return errOffline }
	dropped := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
	for limit, pull := range map[time.Duration]func(context.Context) error{
		time.Second: refused, 6 * time.Second: dropped,
	} {
		online(t, func(t *testing.T, w *fake.World, b nodeimage.Builder) {
			addFromPackages(w)
			w.Intercept(func(ctx context.Context, call fake.Call) error {
				if call.Op != "Pull" {
					return nil
				}
				return pull(ctx)
			})
			began := time.Now()
			image, err := b.ForVersion(t.Context(), "")
			if w.Must(err); image.Ref != nodeimage.DefaultName(version) || time.Since(began) > limit {
				t.Errorf("got %+v after %s on the fake's clock", image, time.Since(began))
			}
			if notices := w.Messages(event.Notice); !strings.Contains(notices, "stands in for kindest/node:v1.37.0") {
				t.Errorf("the notices are %q", notices)
			}
			if certain := b.CertainVersion(t.Context(), ""); certain != "" {
				t.Errorf("a create would announce %s", certain)
			}
			w.Intercept(nil)
			if image, err := b.ForVersion(t.Context(), ""); err != nil || image.ID != "newest" {
				t.Errorf("with a registry: got %+v, %v", image, err)
			}
		})
	}
}

func TestACompanionFromPackagesStandsInOnlyWhileNoRegistryAnswers(t *testing.T) {
	online(t, func(t *testing.T, w *fake.World, b nodeimage.Builder) {
		program := nodeimage.HAProxy()
		w.AddImage(nodeimage.BuiltName(program), engine.Image{Architecture: "amd64"})
		for _, tc := range []struct {
			pull error
			want string
		}{{errOffline, nodeimage.BuiltName(program)}, {nil, "haproxy:3.0-alpine"}} {
			w.Fail(tc.pull, "Pull")
			w.Must(b.PullOfficial(t.Context(), program))
			if ref, err := b.Companion(t.Context(), program); err != nil || ref != tc.want {
				t.Errorf("after %v: got %s, %v", tc.pull, ref, err)
			}
		}
	})
}

func TestAHostThatCannotBuildGetsAdviceOnThePull(t *testing.T) {
	online(t, func(t *testing.T, w *fake.World, b nodeimage.Builder) {
		b.Architecture = "not-" + runtime.GOARCH
		w.Fail(errOffline, "Pull")
		_, err := b.ForVersion(t.Context(), "")
		w.WantError(err, engine.ErrNoRegistry, "no such host", "network and proxy")
	})
}

func TestAVersionWithNoPublishedImageIsBuilt(t *testing.T) {
	online(t, func(t *testing.T, w *fake.World, b nodeimage.Builder) {
		_, err := b.ForVersion(t.Context(), "v1.37.2")
		w.WantError(err, nil, "not found", "building from packages needs")
	})
}
