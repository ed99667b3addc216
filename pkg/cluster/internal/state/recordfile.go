package state

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// Each node gets a copy of the Record, because any node can be deleted, and
// `docker container prune` removes a container that only holds files. A change is
// written to the control planes, and the copy with the highest Revision counts.

// File returns the Record as a node's file, which may hold passwords.
func (r *Record) File() (node.File, error) {
	data, err := json.MarshalIndent(r, "", "  ")
	return node.File{Path: nodefs.Record, Mode: 0o600, Data: data}, err
}

// Record reads the cluster's Record, in the current Format.
func (c *Cluster) Record(ctx context.Context) (*Record, error) {
	if c.format > Format {
		return nil, failure.WithFix(failure.Errorf(failure.ErrRefused, "the cluster %q was made by a newer kjoin, in format %d", c.Name, c.format), "upgrade kjoin")
	}
	var newest *Record
	// A copy that cannot be read matters only if no other can.
	var unreadable error
	holders := c.recordHolders()
	for i, holder := range append(holders, c.With(Worker)...) {
		if newest != nil && i >= len(holders) {
			break
		}
		record, err := c.readRecord(ctx, holder)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			unreadable = errors.Join(unreadable, err)
		}
		if err == nil && (newest == nil || record.Revision > newest.Revision) {
			newest = record
		}
	}
	if newest == nil {
		return nil, cmp.Or(unreadable, c.ErrIncomplete())
	}
	return newest, c.readBalancerPorts(ctx, newest)
}

func (c *Cluster) readBalancerPorts(ctx context.Context, record *Record) error {
	for _, balancer := range c.With(Balancer) {
		details, err := balancer.Inspect(ctx)
		if err != nil && !errors.Is(err, failure.ErrNotFound) {
			return err
		}
		record.BalancerPorts = details.Ports
	}
	return nil
}

// UpdateRecord changes a cluster's Record. The caller must hold the cluster's lock. The
// nodes named in leaving, which may be broken, do not get the change.
func UpdateRecord(ctx context.Context, e Engine, name string, change func(*Record), leaving ...string) error {
	cluster, err := Find(ctx, e, name)
	if err != nil {
		return err
	}
	record, err := cluster.Record(ctx)
	if err != nil {
		return err
	}
	if err := cluster.CheckMajority(record); err != nil {
		return err
	}
	change(record)
	record.Revision++
	file, err := record.File()
	if err != nil {
		return err
	}
	return plan.Each(cluster.recordHolders(), func(holder Container) error {
		if slices.Contains(leaving, holder.Name()) {
			return nil
		}
		return holder.WriteFiles(ctx, file)
	})
}

func (c *Cluster) readRecord(ctx context.Context, holder Container) (*Record, error) {
	data, err := holder.ReadFile(ctx, nodefs.Record)
	if err != nil {
		return nil, err
	}
	var record Record
	if err := json.Unmarshal(data, &record); err != nil {
		return nil, fmt.Errorf("%s in %s: %w", nodefs.Record, holder.Name(), err)
	}
	switch record.Format {
	case 1:
		return &record, c.migrateFormat1(&record, data)
	case Format:
		return &record, nil
	}
	return nil, fmt.Errorf("%s in %s is in format %d, and this kjoin reads formats 1 to %d", nodefs.Record, holder.Name(), record.Format, Format)
}

// migrateFormat1 fills in what format 1 kept in other fields, or not at all.
func (c *Cluster) migrateFormat1(record *Record, data []byte) error {
	var old struct {
		// Facts held both the Ranges and the distribution's settings.
		Facts json.RawMessage `json:"facts"`
	}
	if err := json.Unmarshal(data, &old); err != nil {
		return err
	}
	record.Format, record.Context = Format, c.Context
	record.Distribution = Distribution{Name: "kubeadm", Settings: old.Facts}
	for _, container := range c.Nodes() {
		record.Nodes = append(record.Nodes, Node{Name: container.Name(), Role: container.Role, Slot: container.Slot})
	}
	return json.Unmarshal(old.Facts, &record.Ranges)
}
