package snapshot

import (
	"archive/tar"
	"hash/maphash"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/internal/tarfile"
)

// checker refuses the entries of a file that are too large, or that would be
// written outside the node or the volume that they belong to.
type checker struct {
	// fixed has the type of each entry that kjoin's own programs read, and missing those that are still to come.
	fixed   map[string]byte
	missing map[string]bool
	// trees are the folders with a node's or a volume's files.
	trees map[string]bool
	paths pathChecker
	// room is how many more bytes the engine's disk takes.
	room int64
}

// maxSizes has the limits of the files that kjoin reads into memory.
var maxSizes = map[string]int64{imagesName: maxMetadata, blobsName: maxList, removedName: maxList}

func newChecker(m *Manifest, room int64) *checker {
	c := &checker{
		fixed:   map[string]byte{nodesFolder: tar.TypeDir, blobsName: tar.TypeDir, volumesFolder: tar.TypeDir},
		missing: map[string]bool{}, room: room,
		trees: map[string]bool{volumesFolder + "/shared": true, volumesFolder + "/registry": true},
	}
	files := []string{layerName, imagesName, blobsName}
	if m.Format > 1 {
		files = append(files, memoryName, settingsName, removedName)
	}
	for _, n := range m.Nodes() {
		folder := nodeFolder(n.Slot)
		tree := folder + "/" + varName
		c.trees[tree], c.missing[tree] = true, true
		c.fixed[folder], c.fixed[tree+"/lib"] = tar.TypeDir, tar.TypeDir
		c.fixed[tree+"/lib/containerd"] = tar.TypeDir
		for _, file := range files {
			c.fixed[folder+"/"+file], c.missing[folder+"/"+file] = tar.TypeReg, true
		}
	}
	for tree := range c.trees {
		c.fixed[tree] = tar.TypeDir
	}
	return c
}

var blobName = regexp.MustCompile(`^` + blobsName + `/[0-9a-f]{64}$`)

func outside(header *tar.Header) error {
	return failure.Errorf(failure.ErrInvalid, "its entry %.200q points outside its node", header.Name)
}

func tooLarge(format string, args ...any) error {
	return failure.Errorf(failure.ErrInvalid, "it exceeds a limit: "+format, args...)
}

func (c *checker) check(header *tar.Header) error {
	// GNU tar's own format gives a file with holes a type of its own.
	if header.Typeflag == tar.TypeGNUSparse {
		header.Typeflag, header.PAXRecords = tar.TypeReg, map[string]string{sparseRecord: "0"}
	}
	if err := c.paths.check(header); err != nil {
		return err
	}
	if err := c.checkPlace(header); err != nil {
		return err
	}
	return c.checkSize(header)
}

func (c *checker) checkPlace(header *tar.Header) error {
	name := strings.TrimSuffix(header.Name, "/")
	delete(c.missing, name)
	kind, isFixed := c.fixed[name]
	if blobName.MatchString(name) {
		kind, isFixed = tar.TypeReg, true
	}
	tree := c.treeOf(name)
	switch {
	case isFixed && header.Typeflag == kind:
		return nil
	case isFixed || tree == "":
		return outside(header)
	case header.Typeflag == tar.TypeLink && c.treeOf(header.Linkname) != tree:
		return outside(header)
	}
	// A restore makes containerd's own folders, and that of the layer, itself.
	inNode := strings.TrimPrefix(name, path.Dir(tree))
	reserved := strings.HasPrefix(inNode, "/var/lib/containerd/io.containerd.") || nodefs.Within(inNode, nodefs.StagedRestore)
	if reserved && strings.HasPrefix(tree, nodesFolder) {
		return outside(header)
	}
	return nil
}

// sparseRecord marks an entry whose Size includes holes.
const sparseRecord = "GNU.sparse.major"

func (c *checker) checkSize(header *tar.Header) error {
	isFixed := c.fixed[header.Name] == tar.TypeReg
	if limit := maxSizes[path.Base(header.Name)]; isFixed && limit > 0 && header.Size > limit {
		return tooLarge("%s takes %s, and may take %s", header.Name, units.BytesSize(float64(header.Size)), units.BytesSize(float64(limit)))
	}
	// kjoin reads the holes of its own files too.
	if header.PAXRecords[sparseRecord] != "" && !isFixed {
		return nil
	}
	if header.Size > c.room {
		return errNoRoom(header.Name)
	}
	c.room -= header.Size
	return nil
}

func errNoRoom(name string) error {
	return failure.WithFix(failure.Errorf(failure.ErrRefused, "the engine's disk has no room for its entry %.200q", name), freeSpace)
}

// treeOf returns the tree that a clean name lies in, or "".
func (c *checker) treeOf(name string) string {
	for at, char := range []byte(name) {
		if char == '/' && c.trees[name[:at]] {
			return name[:at]
		}
	}
	return ""
}

// checkBody checks the content of an entry that kjoin's own programs read.
func (c *checker) checkBody(header *tar.Header, body io.Reader) error {
	if c.fixed[header.Name] != tar.TypeReg {
		return nil
	}
	switch path.Base(header.Name) {
	case layerName, memoryName, settingsName:
		var paths pathChecker
		return tarfile.Walk(body, func(entry *tar.Header, _ io.Reader) error { return paths.check(entry) })
	case imagesName:
		data := make([]byte, header.Size)
		if _, err := io.ReadFull(body, data); err != nil {
			return err
		}
		_, err := readMetadata(header.Name, data)
		return err
	}
	return nil
}

func (c *checker) checkWhole() error {
	if len(c.missing) > 0 {
		return damaged("it lacks %s", slices.Sorted(maps.Keys(c.missing))[0])
	}
	return nil
}

// pathChecker checks the paths of one archive. A symbolic link may lead anywhere,
// since only its node follows it. But no later entry may be written through it.
type pathChecker struct {
	entries int
	// links has a hash of each link's name, which takes the same memory however long the name is.
	links map[uint64]bool
}

var linkSeed = maphash.MakeSeed()

// fileTypes leaves out the entries that change how tar reads the following ones.
var fileTypes = []byte{tar.TypeReg, tar.TypeLink, tar.TypeSymlink, tar.TypeChar, tar.TypeBlock, tar.TypeDir, tar.TypeFifo}

func (p *pathChecker) check(header *tar.Header) error {
	name, isHardLink := strings.TrimSuffix(header.Name, "/"), header.Typeflag == tar.TypeLink
	p.entries++
	switch {
	case len(name) > maxName || len(header.Linkname) > maxName:
		return tooLarge("a path has more than %d bytes", maxName)
	case p.entries > maxEntries:
		return tooLarge("it has more than %d files", maxEntries)
	case len(p.links) > maxLinks:
		return tooLarge("it has more than %d symbolic links", maxLinks)
	case !slices.Contains(fileTypes, header.Typeflag):
		return damaged("its entry %.200q has the type %q", name, header.Typeflag)
	case !p.isPlain(name) || isHardLink && !p.isPlain(header.Linkname):
		return outside(header)
	}
	if header.Typeflag == tar.TypeSymlink || isHardLink && p.isLink(header.Linkname) {
		if p.links == nil {
			p.links = map[uint64]bool{}
		}
		p.links[maphash.String(linkSeed, name)] = true
	}
	return nil
}

func (p *pathChecker) isLink(name string) bool { return p.links[maphash.String(linkSeed, name)] }

// isPlain reports whether a name is a clean relative path that passes through no link. It need not be UTF-8.
func (p *pathChecker) isPlain(name string) bool {
	if name == "" || "/"+name != path.Clean("/"+name) {
		return false
	}
	for at, char := range []byte(name) {
		if char == '/' && p.isLink(name[:at]) {
			return false
		}
	}
	return true
}

// The limits on what an exported file may expand to. docs/snapshots.md states them.
const (
	// maxManifest is the size of the largest Manifest, and maxManifestValues the number of values in it.
	maxManifest       = 16 << 20
	maxManifestValues = 200_000
	// maxMetadata is the size of a node's largest meta.db. A thousand images take about 10 MiB.
	maxMetadata = 64 << 20
	// maxList is the size of a node's longest list of blobs, or of removed files.
	maxList = 16 << 20
	// maxName is the length of the longest path. The kernel's limit is 4,096 bytes.
	maxName = 8 << 10
	// maxEntries is the number of files in one archive, and maxLinks the number of symbolic links.
	maxEntries = 20_000_000
	maxLinks   = 2_000_000
)
