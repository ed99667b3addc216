package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

var (
	rowPause    = row{"pause", "pause 1 + 3", seconds}
	rowResume   = row{"resume", "resume 1 + 3", seconds}
	rowSave     = row{"save", "snapshot of an empty 1 + 3", seconds}
	rowSaveSize = row{"save-size", "that snapshot's size", megabytes}
	rowFileSize = row{"file-size", "its exported file's size", megabytes}
	rowRestore  = row{"restore", "restore 1 + 3, usable", seconds}
	rowClone    = row{"clone", "clone 1 + 3 from a file, usable", seconds}
)

// transfer is a command that moves a large snapshot, by its time and kjoin's peak memory.
type transfer struct{ time, peak row }

func newTransfer(id, title string) transfer {
	return transfer{row{"large-" + id, title, seconds}, row{"large-" + id + "-peak", title + ", kjoin's peak RSS", mebibytes}}
}

var (
	largeSave     = newTransfer("save", "save 2 GB")
	largeExport   = newTransfer("export", "export 2 GB")
	largeRestore  = newTransfer("restore", "restore 2 GB")
	largeFromFile = newTransfer("from-file", "restore 2 GB from a file")
	transfers     = []transfer{largeSave, largeExport, largeRestore, largeFromFile}
)

func snapshotRows() []row {
	rows := []row{
		rowPause, rowResume, rowSave, rowSaveSize, rowFileSize, rowRestore, rowClone,
		rowPrepare, rowStack, rowPreparedSize, rowPreparedClone,
	}
	for _, t := range transfers {
		rows = append(rows, t.time, t.peak)
	}
	return rows
}

func (c *cluster) pause(ctx context.Context) error {
	if err := c.time(rowPause, func(time.Time) error { return c.do(ctx, "pause", "cluster") }); err != nil {
		return err
	}
	if err := c.time(rowResume, func(time.Time) error { return c.do(ctx, "resume", "cluster") }); err != nil {
		return err
	}
	// The kubelets have not restarted, so they owe no new report.
	return c.usable(ctx, time.Time{})
}

// A cluster's snapshot has the cluster's name.

func (c *cluster) snapshotFile() string { return filepath.Join(c.folder, c.name+".tar.zst") }

func (c *cluster) saveCommand() command { return c.command("create", "snapshot", c.name) }

func (c *cluster) exportCommand() command {
	return c.engine.command(c.kjoin, "export", "snapshot", c.name, c.snapshotFile())
}

// export writes the snapshot's file, and records its size.
func (c *cluster) export(ctx context.Context, size row) error {
	if _, err := c.exportCommand().run(ctx); err != nil {
		return err
	}
	info, err := os.Stat(c.snapshotFile())
	if err == nil {
		c.record(size, float64(info.Size())/1e6)
	}
	return err
}

// measureAndClone measures a cluster whose work makes a snapshot, and then a clone from the
// exported file for each row of clones. The original and its snapshot are gone by then.
func (c *cluster) measureAndClone(
	ctx context.Context, created row, work func(*cluster, context.Context) error, clones ...row,
) {
	defer os.Remove(c.snapshotFile())
	err := c.measure(ctx, created, work)
	_, deleteErr := c.engine.command(c.kjoin, "delete", "snapshot", c.name).run(context.WithoutCancel(ctx))
	err = errors.Join(err, deleteErr)
	for _, cloned := range clones {
		if err != nil {
			break
		}
		clone := c.newCluster(c.engine, kjoin, c.shape, "")
		clone.fromFile, clone.prepared = c.snapshotFile(), c.prepared
		if err = flushDisks(context.WithoutCancel(ctx)); err == nil {
			err = clone.measure(ctx, cloned, nil)
		}
	}
	if err != nil {
		c.fail(fmt.Sprintf("kjoin, with a snapshot: %v", err))
	}
}

// snapshots has a cluster of its own, because a restore would undo what other rows have done to theirs.
func (b *bench) snapshots(ctx context.Context) {
	b.newCluster(engine{}, kjoin, standard, b.kjoinImage).measureAndClone(ctx, rowUsable, (*cluster).saveAndRestore, rowClone)
}

func (c *cluster) saveAndRestore(ctx context.Context) error {
	if err := c.save(ctx); err != nil {
		return err
	}
	return c.restore(ctx)
}

// save makes the snapshot and its file.
func (c *cluster) save(ctx context.Context) error {
	err := c.time(rowSave, func(time.Time) error {
		_, err := c.saveCommand().run(ctx)
		return err
	})
	if err != nil {
		return err
	}
	list, err := c.engine.command(c.kjoin, "get", "snapshots", "--output", "json").run(ctx)
	if err != nil {
		return err
	}
	size, err := snapshotSize(list, c.name)
	if err != nil {
		return err
	}
	c.record(rowSaveSize, size/1e6)
	return c.export(ctx, rowFileSize)
}

func (c *cluster) restore(ctx context.Context) error {
	return c.time(rowRestore, func(began time.Time) error {
		if err := c.do(ctx, "restore", "snapshot", c.name); err != nil {
			return err
		}
		return c.usable(ctx, began)
	})
}

// snapshotSize finds a snapshot's bytes in the JSON of `get snapshots`.
func snapshotSize(list, name string) (float64, error) {
	var snapshots []struct {
		Name string
		Size float64
	}
	if err := json.Unmarshal([]byte(list), &snapshots); err != nil {
		return 0, err
	}
	for _, snapshot := range snapshots {
		if snapshot.Name == name {
			return snapshot.Size, nil
		}
	}
	return 0, fmt.Errorf("kjoin does not list the snapshot %s", name)
}

// Half of the 2 GB is in a node's volume, which the engine copies, and half in its
// writable layer, which passes through kjoin.
const (
	writeLarge  = `for file in /var/bench /opt/bench; do head -c 1000000000 /dev/urandom >$file; done; `
	sumLarge    = `cksum /var/bench /opt/bench; `
	removeLarge = `rm /var/bench /opt/bench`
)

func (b *bench) largeSnapshot(ctx context.Context) {
	b.newCluster(engine{}, kjoin, standard, b.kjoinImage).measureAndClone(ctx, rowUsable, (*cluster).moveLargeSnapshot)
}

func (c *cluster) moveLargeSnapshot(ctx context.Context) error {
	node := c.name + "-worker"
	written, err := inNode(ctx, node, writeLarge+sumLarge)
	if err != nil {
		return err
	}
	if err := c.transfer(ctx, largeSave, c.saveCommand()); err != nil {
		return err
	}
	if err := c.transfer(ctx, largeExport, c.exportCommand()); err != nil {
		return err
	}
	restore := func(t transfer, from string) error {
		if _, err := inNode(ctx, node, removeLarge); err != nil {
			return err
		}
		if err := c.transfer(ctx, t, c.command("restore", "snapshot", from)); err != nil {
			return err
		}
		restored, err := inNode(ctx, node, sumLarge)
		if err == nil && restored != written {
			return fmt.Errorf("the restored files have the sums\n%s\nbut the saved ones had\n%s", restored, written)
		}
		return err
	}
	if err := restore(largeRestore, c.name); err != nil {
		return err
	}
	return restore(largeFromFile, c.snapshotFile())
}

func (c *cluster) transfer(ctx context.Context, t transfer, program command) error {
	return c.time(t.time, func(time.Time) error {
		peak, err := program.peakMemory(ctx)
		if err == nil {
			c.record(t.peak, peak)
		}
		return err
	})
}
