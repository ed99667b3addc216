package main

import (
	"context"
	"fmt"
	"time"
)

// The shapes that the rows name.
var (
	single   = shape{1, 0}
	standard = shape{1, 3}
	threeTwo = shape{3, 2}
)

// turns returns the tools in the order for a run, so that neither always follows the other.
func turns(run int) []tool {
	if run%2 == 1 {
		return []tool{kind, kjoin}
	}
	return []tool{kjoin, kind}
}

func (b *bench) runAll(ctx context.Context) {
	if b.wants("first") {
		b.firstCreates(ctx)
	}
	// `build node-image` fills the cache of kjoin's own image only.
	if b.kjoinImage != "" && b.wantsMainEngine() {
		b.with(ctx, kjoin, single, rowWarmUp, nil)
	}
	for pair := range b.pairs {
		order := turns(pair)
		for _, t := range order {
			if b.wants("usable", "idle", "disk", "load", "delete") || t == kjoin && b.wants("add", "start", "pause", "ha") {
				b.with(ctx, t, standard, rowUsable, (*cluster).exercise)
			}
		}
		for _, t := range order {
			if b.wants("single") {
				b.with(ctx, t, single, rowSingle, nil)
			}
		}
		if b.wants("apply") {
			b.with(ctx, kjoin, standard, rowUsable, (*cluster).measureApplies)
		}
		if b.wants("reset") {
			b.with(ctx, kjoin, standard, rowUsable, (*cluster).measureResets)
		}
		if b.wants("snapshot") {
			b.snapshots(ctx)
		}
		for _, t := range order {
			if b.wants("prepared") {
				b.prepare(ctx, t)
			}
		}
		if b.wants("networking") {
			b.networking(ctx, pair)
		}
		if b.wants("k0s") && b.k0sBinary != "" {
			b.distributions(ctx, pair)
		}
		// The further creates are spread over the pairs, so that a machine whose
		// speed drifts moves both tools' medians alike.
		if b.wants("slowest") {
			for range b.creates*(pair+1)/b.pairs - len(b.samples.of(rowUsable, kjoin)) {
				b.with(ctx, kjoin, standard, rowUsable, nil)
			}
		}
	}
	if b.wants("reset-series") {
		b.with(ctx, kjoin, standard, rowUsable, (*cluster).measureSeries)
	}
	if b.wants("tails") {
		b.tails(ctx)
	}
	for range b.largeRuns {
		if b.wants("ha") {
			b.with(ctx, kjoin, threeTwo, rowHA, nil)
		}
		if b.wants("large-snapshot") {
			b.largeSnapshot(ctx)
		}
		for _, count := range simulatedCounts {
			if b.wants(fmt.Sprint("simulated-", count)) {
				b.with(ctx, kjoin, standard, rowUsable, func(c *cluster, ctx context.Context) error { return c.simulate(ctx, count) })
			}
		}
		if b.wants("scale") {
			b.scale(ctx, kjoin)
			if b.kindAtScale {
				b.scale(ctx, kind)
			}
		}
	}
}

func (b *bench) scale(ctx context.Context, t tool) {
	for _, workers := range scaleWorkers {
		usable, rss, pss := scaleRows(workers)
		b.with(ctx, t, shape{1, workers}, usable, func(c *cluster, ctx context.Context) error {
			if err := sleep(ctx, b.settle); err != nil {
				return err
			}
			return c.measureMemory(ctx, rss, pss)
		})
	}
}

// exercise measures every other row on one cluster, as creating one takes long.
// What changes the cluster comes after what only looks at it.
func (c *cluster) exercise(ctx context.Context) error {
	for _, step := range []struct {
		wanted bool
		run    func(context.Context) error
	}{
		{c.wants("idle"), c.measureIdle},
		{c.wants("disk"), c.measureDisk},
		// A worker that is added after the load would be given the images too.
		{c.wants("add") && c.tool == kjoin, c.addWorker},
		{c.wants("load"), c.load},
		{c.wants("pause") && c.tool == kjoin, c.pause},
		{c.wants("start") && c.tool == kjoin, c.restart},
		{c.wants("delete"), c.delete},
	} {
		if step.wanted {
			if err := step.run(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *cluster) load(ctx context.Context) error {
	if err := c.loadImage(ctx, rowLoad, c.image("large")); err != nil {
		return err
	}
	return c.loadImage(ctx, rowLayer, c.image("layer"))
}

func (c *cluster) loadImage(ctx context.Context, r row, image string) error {
	if err := c.time(r, func(time.Time) error { return c.do(ctx, "load", "docker-image", image) }); err != nil {
		return err
	}
	_, err := c.inNodes(ctx, `crictl inspecti "$1"`, image)
	return err
}

func (c *cluster) restart(ctx context.Context) error {
	if err := c.time(rowStop, func(time.Time) error { return c.do(ctx, "stop", "cluster") }); err != nil {
		return err
	}
	return c.time(rowStart, func(began time.Time) error {
		if err := c.do(ctx, "start", "cluster"); err != nil {
			return err
		}
		return c.usable(ctx, began)
	})
}

func (c *cluster) addWorker(ctx context.Context) error {
	err := c.time(rowAdd, func(time.Time) error {
		if err := c.do(ctx, "add", "node"); err != nil {
			return err
		}
		client, err := connect(c.kubeconfig, c.engine.dialer())
		if err == nil {
			_, err = awaitNodes(ctx, client, c.nodes()+1, time.Time{})
		}
		return err
	})
	if err != nil {
		return err
	}
	// The later rows need as many nodes of both tools.
	return c.do(ctx, "delete", "node", fmt.Sprintf("%s-worker%d", c.name, c.workers+1))
}

func (c *cluster) delete(ctx context.Context) error {
	return c.time(rowDelete, func(time.Time) error { return c.do(ctx, "delete", "cluster") })
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}
