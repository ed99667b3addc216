package engine

import (
	"context"
	"sync"
	"time"
)

const (
	// reachTimeout is how long the engine of a further context may take to answer.
	reachTimeout = 4 * time.Second
	// outageMemory is how long an engine that did not answer is not asked again, so that a command waits for it once.
	outageMemory = 10 * time.Second
)

// contexts has the connections that an opened engine has made to others.
type contexts struct {
	opened *Client
	mu     sync.Mutex
	byName map[string]*connection
}

type connection struct {
	mu       sync.Mutex
	docker   *Client
	err      error
	failedAt time.Time
}

// Reach returns the engine of a Docker context if it answers within seconds, or for "" the one that was opened.
func (d *Client) Reach(ctx context.Context, name string) (*Client, error) {
	if name == "" {
		return d.contexts.opened, nil
	}
	c := d.contexts.connection(name)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil || time.Since(c.failedAt) > outageMemory {
		limited, cancel := context.WithTimeoutCause(ctx, reachTimeout, ErrUnreachable)
		defer cancel()
		err := c.check(limited, name, d.contexts)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		c.err, c.failedAt = err, time.Now()
	}
	if c.err != nil {
		return nil, c.err
	}
	return c.docker, nil
}

// check connects the first time, and afterwards asks whether the engine still answers.
func (c *connection) check(ctx context.Context, name string, all *contexts) error {
	if c.docker != nil {
		_, err := c.docker.ping(ctx)
		return err
	}
	target, err := contextTarget(name)
	if err != nil {
		return err
	}
	d, err := dial(ctx, target)
	if err == nil {
		c.docker, d.contexts = d, all
	}
	return err
}

func (all *contexts) connection(name string) *connection {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byName[name] == nil {
		all.byName[name] = &connection{}
	}
	return all.byName[name]
}

// Close closes the connections to all engines that were reached through the same one.
func (d *Client) Close() error {
	d.contexts.mu.Lock()
	defer d.contexts.mu.Unlock()
	for _, c := range d.contexts.byName {
		if c.docker != nil {
			_ = c.docker.api.Close()
		}
	}
	return d.contexts.opened.api.Close()
}
