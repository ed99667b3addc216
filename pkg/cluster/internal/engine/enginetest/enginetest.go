// Package enginetest holds what kjoin relies on in an backend.Engine, and in the
// node.Node of its containers. One suite runs against both Docker and the fake.
package enginetest

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
)

// label marks all that the suite makes. It is not a label by which kjoin finds clusters.
const label = "io.kjoin.enginetest"

// Run runs the suite. The engine must have the image, and the image must have
// sleep, sh, cat and printenv. The suite removes what it makes.
func Run(t *testing.T, e backend.Engine, image string) {
	for name, test := range map[string]func(suite){
		"names":             suite.names,
		"missing objects":   suite.missingObjects,
		"label filters":     suite.labelFilters,
		"states":            suite.states,
		"pauses":            suite.pauses,
		"renames":           suite.renames,
		"unpacks":           suite.unpacks,
		"tools":             suite.tools,
		"files":             suite.files,
		"commands":          suite.commands,
		"volumes":           suite.volumes,
		"mounted volumes":   suite.mountedVolumes,
		"image usage":       suite.imageUsage,
		"network conflicts": suite.networkConflicts,
		"fixed addresses":   suite.fixedAddresses,
	} {
		t.Run(name, func(t *testing.T) {
			test(suite{Engine: e, t: t, ctx: t.Context(), image: image, id: "kjoin-enginetest-" + strings.ToLower(rand.Text()[:8])})
		})
	}
}

// suite is one test's view of the engine.
type suite struct {
	backend.Engine
	t     *testing.T
	ctx   context.Context
	image string
	// id starts the name of all that the test makes, and is the value of its label.
	id string
}

func (s suite) name(short string) string { return s.id + "-" + short }

func (s suite) labels() map[string]string { return map[string]string{label: s.id} }

func (s suite) filter() string { return label + "=" + s.id }

// removeLater removes an object when the test ends.
func (s suite) removeLater(remove func(context.Context, string) error, name string) {
	s.t.Cleanup(func() { s.wantError("remove "+name, remove(context.WithoutCancel(s.ctx), name), nil) })
}

// create creates a container that sleeps when it is started.
func (s suite) create(short string, spec engine.Spec) (engine.Container, error) {
	spec.Name, spec.Image, spec.Command = s.name(short), s.image, []string{"sleep", "600"}
	// A node image declares /var as a volume, and Docker would copy all that is in it.
	spec.Volumes = append(spec.Volumes, engine.Mount{Target: "/var", NoCopy: true, Labels: spec.Labels})
	id, err := s.Create(s.ctx, spec)
	if err == nil {
		s.removeLater(s.Remove, id)
	}
	return engine.NewContainer(s.Engine, id, spec.Name), err
}

func (s suite) mustCreate(short string, spec engine.Spec) engine.Container {
	s.t.Helper()
	c, err := s.create(short, spec)
	s.must(err)
	return c
}

func (s suite) inspect(c engine.Container) engine.Details {
	s.t.Helper()
	details, err := c.Inspect(s.ctx)
	s.must(err)
	return details
}

func (s suite) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// wantError wants an error of a kind, or none if that is nil.
func (s suite) wantError(what string, err, kind error) {
	s.t.Helper()
	if !errors.Is(err, kind) {
		s.t.Errorf("%s: got the error %v, want %v", what, err, kind)
	}
}

func want[T any](s suite, what string, got, want T) {
	s.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func errorOf[T any](_ T, err error) error { return err }
