package fake

import (
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
)

// This file lets a test read and change the engine as a user would, without kjoin.

func (w *World) withContainer(name string, do func(*container)) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	c, err := w.container(name)
	w.Must(err)
	do(c)
}

// Spec returns what a container was created from.
func (w *World) Spec(name string) (spec engine.Spec) {
	w.t.Helper()
	w.withContainer(name, func(c *container) { spec = c.spec })
	return spec
}

// Endpoint returns a container's present place on a network.
func (w *World) Endpoint(name, network string) (endpoint engine.Endpoint) {
	w.t.Helper()
	w.withContainer(name, func(c *container) { endpoint = c.endpoints[network] })
	return endpoint
}

// File returns a file of a container, or "".
func (w *World) File(name, path string) (text string) {
	w.t.Helper()
	w.withContainer(name, func(c *container) { text = string(c.files[path]) })
	return text
}

// Crash ends a container's processes.
func (w *World) Crash(name string, outOfMemory bool) {
	w.withContainer(name, func(c *container) { c.exit(137); c.oom = outOfMemory })
}

// Vanish is `docker rm --force`, which leaves the container's volumes.
func (w *World) Vanish(name string) { w.withContainer(name, w.removeContainer) }

// DropRestartPolicy is `docker update --restart no`.
func (w *World) DropRestartPolicy(name string) {
	w.withContainer(name, func(c *container) { c.keptRunning = false })
}

// Prune is `docker container prune`.
func (w *World) Prune() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.containers = slices.DeleteFunc(w.containers, func(c *container) bool { return !c.running() })
}

// AddImage gives the engine an image, with an ID of its own.
func (w *World) AddImage(ref string, image engine.Image) {
	w.mu.Lock()
	defer w.mu.Unlock()
	image.ID = w.newID()
	w.images[ref], w.images[image.ID] = image, image
}

// Untag is `docker rmi --force` of an image that is in use.
func (w *World) Untag(ref string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.images, ref)
}

// Guest runs a container that is not kjoin's.
func (w *World) Guest(spec engine.Spec) {
	w.t.Helper()
	if spec.Image == "" {
		spec.Image = "guest"
		w.AddImage(spec.Image, engine.Image{Architecture: "amd64"})
	}
	id, err := w.Create(w.t.Context(), spec)
	w.Must(err)
	w.Must(w.Start(w.t.Context(), id))
}
