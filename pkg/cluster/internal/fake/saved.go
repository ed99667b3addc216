package fake

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"go.etcd.io/bbolt"

	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/internal/tarfile"
	"github.com/kjoin/kjoin/pkg/node"
)

// snapshotPath is where a container has a snapshot's volume, and nodesPath where it has each node's /var.
const snapshotPath, nodesPath = "/snapshot", "/mnt/nodes/"

// runSnapshot has the effect of the script of that name, in a container whose files are the snapshot's.
func (w *World) runSnapshot(c *container, command node.Command) (output string, err error) {
	if command.Args[0] == "save-layer" {
		return "", w.saveLayer(c, command.Args[1:])
	}
	switch args := command.Args; args[1] {
	case "save":
		for folder, n := range w.mountedNodes(c) {
			for _, name := range n.filesIn("/var") {
				c.files[folder+"/var/"+name] = n.files["/var/"+name]
			}
			c.files[folder+"/meta.db"], c.files[folder+"/blobs"] = w.emptyMetadata(), nil
			key := w.newID()
			c.files[folder+"/var/etcd"], w.savedClusters[key] = []byte(key), w.clusterOf(n).movedTo(nil)
		}
	case "restore":
		nodes := w.mountedNodes(c)
		for folder, n := range nodes {
			for _, name := range c.filesIn(folder + "/var") {
				n.files["/var/"+name] = c.files[folder+"/var/"+name]
			}
			saved := w.savedClusters[string(n.files["/var/etcd"])]
			if saved == nil {
				saved = clusterOn(nodes)
			}
			w.clusters[n.clusterKey()] = saved.movedTo(slices.Collect(maps.Values(nodes)))
		}
		return string(w.emptyMetadata()), nil
	case "stage":
		for _, successor := range w.containers {
			for _, old := range w.containers {
				if successor.replaces(old) && successor.state == "created" {
					for _, name := range old.filesIn("/var") {
						successor.files["/var/"+name] = old.files["/var/"+name]
					}
				}
			}
		}
	case "read":
		return string(c.files[snapshotPath+"/"+args[2]]), nil
	case "size":
		return "1000\n", nil
	case "room":
		return "1000000000\n", nil
	case "discard":
		clear(c.files)
	case "export":
		return c.exportSnapshot()
	case "sync":
	default:
		return "", w.unknownCommand(args)
	}
	return "", nil
}

// replaces reports whether a container has the volume, and so the state, of another node.
func (c *container) replaces(old *container) bool {
	return c != old && c.spec.Hostname != "" && c.spec.Hostname == old.spec.Hostname && c.volumes["/var"] == old.volumes["/var"]
}

// takeOver gives a container that starts the Node and the etcd member of one that it replaces.
func (w *World) takeOver(c *container) {
	k := w.clusterOf(c)
	if k == nil {
		return
	}
	for _, n := range k.nodes {
		if c.replaces(n.on) {
			n.on = c
		}
	}
	for _, m := range k.members {
		if c.replaces(m.on) {
			m.on = c
		}
	}
}

// saveLayer has the effect of the script of that name. A restored node here gets only its settings back.
func (w *World) saveLayer(c *container, args []string) error {
	if args[0] == "prepare" {
		return nil
	}
	folder := snapshotPath + "/nodes/" + args[1]
	n, files := w.mountedNodes(c)[folder], fstest.MapFS{}
	for name, data := range n.files {
		skipped := slices.ContainsFunc(args, func(option string) bool {
			folder, isSkip := strings.CutPrefix(option, "skip=")
			return isSkip && nodefs.Within(name, folder)
		})
		if !skipped && !nodefs.Within(name, "/var") {
			files[name[1:]] = &fstest.MapFile{Data: data}
		}
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	err := errors.Join(writer.AddFS(files), writer.Close())
	c.files[folder+"/layer.tar"], c.files[folder+"/settings.tar"] = archive.Bytes(), archive.Bytes()
	c.files[folder+"/memory.tar"], c.files[folder+"/removed"] = nil, nil
	return err
}

// storeInput has the effect of the commands that read a stream, which may come from another call.
func (w *World) storeInput(name string, command node.Command) (err error) {
	files := map[string][]byte{}
	folder := snapshotPath
	switch command.Args[1] {
	case "import":
		files, err = tarfile.Files(command.Stdin)
	case "receive":
		if command.Args[0] == "k0s" {
			folder = path.Dir(K0sProgram)
			files["k0s"], err = io.ReadAll(command.Stdin)
			break
		}
		folder = programsPath
		fallthrough
	case "write":
		files[command.Args[2]], err = io.ReadAll(command.Stdin)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	c, missing := w.container(name)
	if err = errors.Join(err, missing); err == nil {
		for file, data := range files {
			c.files[folder+"/"+file] = data
		}
	}
	return err
}

// mountedNodes returns the nodes whose /var a container mounts, by their folder in the snapshot.
func (w *World) mountedNodes(c *container) map[string]*container {
	nodes := map[string]*container{}
	for target, volume := range c.volumes {
		for _, n := range w.containers {
			if slot, ok := strings.CutPrefix(target, nodesPath); ok && n.volumes["/var"] == volume {
				nodes[snapshotPath+"/nodes/"+slot] = n
			}
		}
	}
	return nodes
}

// clusterOn stands for the etcd of a snapshot that another World has made.
func clusterOn(nodes map[string]*container) *cluster {
	k := &cluster{nodes: map[string]*Node{}, keys: newKeySpace()}
	for _, n := range nodes {
		k.nodes[n.spec.Hostname] = &Node{on: n}
		if n.isControlPlane() {
			k.members = append(k.members, &member{on: n})
		}
	}
	return k
}

// movedTo returns a copy of a cluster, whose nodes and members are on those of some containers that have their host names.
func (k *cluster) movedTo(containers []*container) *cluster {
	successor := func(old *container) *container {
		if at := slices.IndexFunc(containers, func(c *container) bool { return c.spec.Hostname == old.spec.Hostname }); at >= 0 {
			return containers[at]
		}
		return old
	}
	moved := &cluster{nodes: map[string]*Node{}, tokens: maps.Clone(k.tokens), objects: maps.Clone(k.objects)}
	moved.keys = keySpace{maps.Clone(k.keys.entries), k.keys.revision}
	for name, n := range k.nodes {
		moved.nodes[name] = new(*n)
		moved.nodes[name].on = successor(n.on)
	}
	for _, m := range k.members {
		moved.members = append(moved.members, &member{m.Member, successor(m.on)})
	}
	return moved
}

func (c *container) exportSnapshot() (string, error) {
	var archive strings.Builder
	writer := tar.NewWriter(&archive)
	names := slices.DeleteFunc(c.filesIn(snapshotPath), func(name string) bool { return name == "private.json" })
	var err error
	for _, name := range names {
		data := c.files[snapshotPath+"/"+name]
		if path.Base(name) == "meta.db" {
			err = errors.Join(err, writer.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: path.Dir(name) + "/var/"}))
		}
		err = errors.Join(err, writer.WriteHeader(&tar.Header{Name: name, Size: int64(len(data))}))
		_, writeErr := writer.Write(data)
		err = errors.Join(err, writeErr)
	}
	err = errors.Join(err, writer.Close())
	return archive.String(), err
}

// emptyMetadata returns the database of a containerd that has no images.
func (w *World) emptyMetadata() []byte {
	if w.metadata == nil {
		file := filepath.Join(w.t.TempDir(), "meta.db")
		db, err := bbolt.Open(file, 0o600, &bbolt.Options{NoSync: true, NoGrowSync: true})
		w.Must(err)
		w.Must(db.Update(func(tx *bbolt.Tx) error { _, err := tx.CreateBucket([]byte("v1")); return err }))
		w.Must(db.Close())
		w.metadata, err = os.ReadFile(file)
		w.Must(err)
	}
	return w.metadata
}
