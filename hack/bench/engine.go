package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
)

// engine is a Docker engine that hack/ci/extra-engine has started. The zero
// value is the main engine, which the docker command uses by default.
type engine struct {
	// enter starts a command line that runs in the engine's network namespace.
	enter []string
	env   []string
	// netns is the path of that namespace, and data the folder of all that the engine stores.
	netns, data string
}

// withNewEngine starts an empty engine, does work with it, and removes it whatever happens.
func (b *bench) withNewEngine(ctx context.Context, store string, work func(engine) error) (err error) {
	name := b.newName()
	script := func(ctx context.Context, verb string, args ...string) (string, error) {
		return command{args: append([]string{b.extraEngine, verb, name}, args...)}.run(ctx)
	}
	defer func() {
		if interrupted(ctx) {
			err = nil
		}
		_, removeErr := script(context.WithoutCancel(ctx), "remove")
		err = errors.Join(err, removeErr)
	}()
	if _, err := script(ctx, "start", store); err != nil {
		return err
	}
	// A machine that has never run the tools has nothing in the user's cache either.
	e := engine{enter: []string{b.extraEngine, "exec", name}, env: []string{"XDG_CACHE_HOME=" + filepath.Join(b.folder, name)}}
	if e.netns, err = script(ctx, "netns"); err != nil {
		return err
	}
	if e.data, err = script(ctx, "data"); err != nil {
		return err
	}
	return work(e)
}

// command returns a command that uses the engine, and reaches its published ports.
func (e engine) command(args ...string) command {
	return command{args: slices.Concat(e.enter, args), env: slices.Clone(e.env)}
}

// dialer returns the way to the engine's published ports.
func (e engine) dialer() dialFunc {
	if e.netns == "" {
		return nil
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		return dialInNamespace(ctx, e.netns, network, address)
	}
}

// diskUsage returns the bytes that a new engine stores. It stays on one file
// system, since a container's mounted overlay would count its layers again.
func (e engine) diskUsage(ctx context.Context) (float64, error) {
	output, err := command{args: []string{"bash", "-ec", diskScript, "bench", e.data}}.run(ctx)
	if err == nil && !strings.HasPrefix(output, "bytes ") {
		err = fmt.Errorf("du cannot measure %s", e.data)
	}
	return total(output, "bytes"), err
}
