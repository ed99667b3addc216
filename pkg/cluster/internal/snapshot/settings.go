package snapshot

import (
	"archive/tar"
	"context"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/internal/tarfile"
	"github.com/kjoin/kjoin/pkg/node"
)

// A restored node unpacks its layer only when it boots, but kjoin reads and rewrites its settings
// before that. So kjoin places a plain copy of each setting in the container. The layer then
// replaces each copy that still has placedTime.

// placedTime is also in images/node/files/restore.
var placedTime = time.Unix(1, 0)

const (
	// placedName lists the copies, beside the layer in nodefs.StagedRestore.
	placedName = "placed"
	// removedInLayer is where a layer of format 1 lists the files that were removed.
	removedInLayer = "etc/kjoin/removed"
)

// isSetting reports whether kjoin may need an entry of a layer before the node boots.
func isSetting(header *tar.Header) bool {
	if header.Typeflag != tar.TypeReg || header.Size > 1<<20 {
		return false
	}
	if "/"+header.Name == nodefs.KindKubeadmConfig {
		return true
	}
	// A patch may move the certificates anywhere.
	return strings.HasPrefix(header.Name, "etc/") || slices.Contains([]string{".crt", ".key"}, path.Ext(header.Name))
}

// settings copies one node's settings.
type settings struct {
	// binds are the node's mounts from the host, which Docker would write to.
	binds []string
	// removed has the paths that the node removes before it unpacks its layer.
	removed map[string]bool
	placed  []string
	// oldLayer says that the settings come from a layer of format 1, which has no separate list of removed files.
	oldLayer bool
}

// placeSettings copies a node's settings into its container. It returns the lists that its first boot needs, as files of the workspace.
func (s *Source) placeSettings(ctx context.Context, w workspace, n state.Container) ([]node.File, error) {
	details, err := n.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	folder, from := nodeFolder(n.Slot), layerName
	c := settings{binds: slices.Collect(maps.Keys(details.Binds)), removed: map[string]bool{}, oldLayer: s.Format == 1}
	if !c.oldLayer {
		removed, err := w.read(ctx, folder+"/"+removedName)
		if err != nil {
			return nil, err
		}
		from = settingsName
		c.addRemoved(removed)
	}
	err = plan.Pipe(
		func(to io.Writer) error { return w.script(ctx, nil, to, "read", folder+"/"+from) },
		func(saved io.Reader) error {
			return plan.Pipe(
				func(to io.Writer) error { return c.copy(saved, to) },
				func(copies io.Reader) error { return n.Unpack(ctx, copies) })
		})
	staged := mountsPath + "/" + folder + strings.TrimPrefix(nodefs.StagedRestore, "/var")
	return []node.File{
		{Path: staged + "/" + placedName, Mode: 0o600, Data: nulTerminated(c.placed)},
		{Path: staged + "/" + removedName, Mode: 0o600, Data: nulTerminated(slices.Sorted(maps.Keys(c.removed)))},
	}, err
}

func (c *settings) addRemoved(list []byte) {
	for name := range strings.SplitSeq(string(list), "\x00") {
		if name != "" {
			c.removed[name] = true
		}
	}
}

func nulTerminated(names []string) (list []byte) {
	for _, name := range names {
		list = append(append(list, name...), 0)
	}
	return list
}

// copy writes the settings of one tar archive to another.
func (c *settings) copy(from io.Reader, to io.Writer) error {
	copies := tar.NewWriter(to)
	err := tarfile.Walk(from, func(header *tar.Header, body io.Reader) error { return c.copyEntry(header, body, copies) })
	if err != nil {
		return err
	}
	return copies.Close()
}

func (c *settings) copyEntry(header *tar.Header, body io.Reader, to *tar.Writer) error {
	name := strings.TrimSuffix(header.Name, "/")
	switch {
	case c.oldLayer && name == removedInLayer:
		list, err := io.ReadAll(io.LimitReader(body, maxList))
		c.addRemoved(list)
		return err
	case !isSetting(header) || c.isHidden(name):
		// It may take the place of a folder, and tar replaces only an empty one.
		if c.oldLayer && header.Typeflag != tar.TypeDir {
			c.removed[name] = true
		}
		return nil
	}
	c.placed = append(c.placed, name)
	if err := to.WriteHeader(&tar.Header{Name: name, Size: header.Size, Mode: header.Mode, ModTime: placedTime}); err != nil {
		return err
	}
	_, err := io.Copy(to, body)
	return err
}

// isHidden reports whether a mount, or a file of the base that is yet to be removed, is in a path's way.
func (c *settings) isHidden(name string) bool {
	for above := "/" + name; above != "/"; above = path.Dir(above) {
		if c.removed[above[1:]] || slices.Contains(c.binds, above) {
			return true
		}
	}
	return false
}
