package nodeimage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kjoin/kjoin/internal/engine"
	"github.com/kjoin/kjoin/internal/event"
)

// exitNotANode is how prepare.sh refuses a base.
const exitNotANode = 64

// addLayer puts kjoin's layer on a base, and gives the result a name if that is
// not empty. The layer is two images, so that an edit to the start-up files does
// not unpack everything again. Each is tagged by what it is made of, and only
// once it is whole.
func (w *workshop) addLayer(ctx context.Context, ref string, base engine.Image, made, name string) (Image, error) {
	preparedRef := repository + "prepared:" + hash(base.ID, embeddedHash("prepare.sh"))
	prepared, err := w.ensure(ctx, preparedRef, "unpack the images of "+ref, func() error {
		return w.prepare(ctx, ref, base, preparedRef)
	})
	if err != nil {
		return Image{}, err
	}
	nodeRef := DefaultName(prepared.Labels[labelFact+"version"]) + "-" + hash(base.ID, layerHash(), made)
	node, err := w.ensure(ctx, nodeRef, "add kjoin's layer", func() error {
		id, err := w.container(ctx, engine.Spec{Image: prepared.ID, Command: []string{"true"}})
		if err != nil {
			return err
		}
		if err := w.Engine.WriteFiles(ctx, id, embedded("rootfs")); err != nil {
			return err
		}
		return w.commit(ctx, id, nodeRef, map[string]string{labelLayer: layerHash(), labelOrigin: made, labelFact + "ref": nodeRef})
	})
	if err == nil && name != "" {
		err = w.Engine.Tag(ctx, node.ID, name)
	}
	if err != nil {
		return Image{}, err
	}
	return w.adopt(ctx, node)
}

// ensure returns the image ref, which build makes if it is missing.
func (w *workshop) ensure(ctx context.Context, ref, step string, build func() error) (engine.Image, error) {
	image, err := w.Engine.Image(ctx, ref)
	if !errors.Is(err, engine.ErrNotFound) {
		return image, err
	}
	if err := w.Events.Step(step, "", build); err != nil {
		return image, err
	}
	return w.Engine.Image(ctx, ref)
}

func (w *workshop) container(ctx context.Context, spec engine.Spec) (string, error) {
	spec.Labels = map[string]string{labelBuilder: w.owner}
	return w.Engine.Create(ctx, spec)
}

func (w *workshop) commit(ctx context.Context, id, ref string, labels map[string]string) error {
	// An image takes over its container's labels, and a node its image's. This
	// one would get the node swept away by the next build.
	labels[labelBuilder] = ""
	return w.Engine.Commit(ctx, id, ref, engine.ImageConfig{
		Entrypoint: []string{"/usr/local/lib/kjoin/entrypoint"},
		Env:        []string{"container=docker", "PATH=" + searchPath},
		// This is how systemd is asked to halt.
		StopSignal: "SIGRTMIN+3",
		Labels:     labels,
	})
}

const searchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// prepare runs prepare.sh in a base, and commits the result with the facts that it prints.
func (w *workshop) prepare(ctx context.Context, ref string, base engine.Image, result string) error {
	notANode := func(why string) error {
		return event.WithFix(fmt.Errorf("%s is not a node image: %s", ref, why),
			"name a kindest/node image, or one made by `kjoin build node-image`")
	}
	id, err := w.container(ctx, engine.Spec{
		Image: base.ID, Command: []string{"/bin/bash", "-c", "sleep infinity"}, Privileged: true,
		// overlayfs cannot have its writable layers on another overlay.
		Volumes: []engine.Mount{{Target: "/scratch"}},
		Tmpfs:   []string{"/run", "/tmp"},
	})
	if err != nil {
		return err
	}
	if err := w.Engine.Start(ctx, id); err != nil {
		if strings.Contains(err.Error(), "/bin/bash") {
			return notANode("it has no /bin/bash")
		}
		return err
	}
	script := embedded("prepare.sh")[0]
	script.Path = "/usr/local/lib/kjoin/prepare"
	if err := w.Engine.WriteFiles(ctx, id, []engine.File{script}); err != nil {
		return err
	}
	var facts bytes.Buffer
	err = w.Engine.Exec(ctx, id, engine.Command{Args: []string{script.Path}, Env: []string{"PATH=" + searchPath}, Stdout: &facts})
	if exit, ok := errors.AsType[*engine.ExitError](err); ok && exit.Code == exitNotANode {
		return notANode(exit.Output)
	} else if err != nil {
		return err
	}
	labels := map[string]string{labelLayer: ""}
	for line := range strings.Lines(facts.String()) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		labels[labelFact+name] = value
	}
	if err := w.Engine.Stop(ctx, id, 0); err != nil {
		return err
	}
	return w.commit(ctx, id, result, labels)
}
