package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/fnv"
)

// This file reads a bbolt database that comes from a snapshot. bbolt itself trusts its file: it
// panics on a bad offset, and takes all memory on a page that leads to itself. The layout is that
// of bbolt's internal/common package, on the little-endian machines that run nodes.

// boltEntry is a key with either a value or, for a bucket, entries of its own.
type boltEntry struct {
	key, value []byte
	isBucket   bool
	entries    []boltEntry
}

// bucket returns the bucket of that name in a bucket.
func (e boltEntry) bucket(name string) (boltEntry, bool) {
	for _, child := range e.entries {
		if child.isBucket && string(child.key) == name {
			return child, true
		}
	}
	return boltEntry{}, false
}

const (
	boltMagic = 0xED0CDAED
	// The sizes of a page's header, of an element in a page, of a bucket's header, and of a meta page's body.
	pageHeader, elementSize, bucketHeader, metaSize = 16, 16, 16, 64
	// The flags of a page, and of a leaf's element.
	branchPage, leafPage, bucketElement = 1, 2, 1
	// maxDepth counts buckets and the levels of their trees. containerd's reach about 15.
	maxDepth = 64
	// maxElements is the number of keys. An image takes about a hundred.
	maxElements = 1_000_000
)

var errNotBolt = errors.New("it is not a whole database")

type boltReader struct {
	data     []byte
	pageSize uint64
	// unread counts bytes down, which ends the walk of pages that lead to each other.
	unread, elements int
}

// readBolt returns a database's root bucket, whose keys and values point into data.
func readBolt(data []byte) (boltEntry, error) {
	meta := newestMeta(data)
	if meta == nil {
		return boltEntry{}, errNotBolt
	}
	r := boltReader{data: data, pageSize: uint64(binary.LittleEndian.Uint32(meta[8:])), unread: len(data)}
	root := boltEntry{isBucket: true}
	err := r.readPage(&root, r.page(binary.LittleEndian.Uint64(meta[16:])), 0)
	return root, err
}

// newestMeta returns the valid one of the two meta pages that has the later transaction, or nil.
func newestMeta(data []byte) (newest []byte) {
	// The second follows after one page, whose size is that of the machine that wrote it.
	for _, start := range []int{0, 4 << 10, 16 << 10, 64 << 10} {
		if len(data) < start+pageHeader+metaSize {
			break
		}
		meta := data[start+pageHeader:][:metaSize]
		sum := fnv.New64a()
		sum.Write(meta[:56])
		if binary.LittleEndian.Uint32(meta) != boltMagic || binary.LittleEndian.Uint64(meta[56:]) != sum.Sum64() {
			continue
		}
		if newest == nil || binary.LittleEndian.Uint64(meta[48:]) > binary.LittleEndian.Uint64(newest[48:]) {
			newest = meta
		}
	}
	return newest
}

// page returns the data from a page onward, or nil if the page is not there or has another's number.
func (r *boltReader) page(id uint64) []byte {
	if r.pageSize < pageHeader || id >= uint64(len(r.data))/r.pageSize {
		return nil
	}
	if page := r.data[id*r.pageSize:]; binary.LittleEndian.Uint64(page) == id {
		return page
	}
	return nil
}

// readPage adds the entries in and below a page to a bucket.
func (r *boltReader) readPage(bucket *boltEntry, page []byte, depth int) error {
	if len(page) < pageHeader || depth > maxDepth {
		return errNotBolt
	}
	flags, count := binary.LittleEndian.Uint16(page[8:]), int(binary.LittleEndian.Uint16(page[10:]))
	r.unread -= count * elementSize
	r.elements += count
	if flags != branchPage && flags != leafPage || len(page) < pageHeader+count*elementSize || r.unread < 0 || r.elements > maxElements {
		return errNotBolt
	}
	for i := range count {
		element := page[pageHeader+i*elementSize:]
		var err error
		if flags == branchPage {
			err = r.readPage(bucket, r.page(binary.LittleEndian.Uint64(element[8:])), depth+1)
		} else {
			err = r.readLeaf(bucket, element, depth)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *boltReader) readLeaf(bucket *boltEntry, element []byte, depth int) error {
	field := func(index int) uint64 { return uint64(binary.LittleEndian.Uint32(element[4*index:])) }
	keyStart := field(1)
	valueStart := keyStart + field(2)
	end := valueStart + field(3)
	if keyStart == valueStart || end > uint64(len(element)) {
		return errNotBolt
	}
	entry := boltEntry{key: element[keyStart:valueStart], value: element[valueStart:end], isBucket: field(0)&bucketElement != 0}
	if last := len(bucket.entries) - 1; last >= 0 && bytes.Compare(bucket.entries[last].key, entry.key) >= 0 {
		return errNotBolt
	}
	r.unread -= len(entry.key)
	if !entry.isBucket {
		r.unread -= len(entry.value)
	} else if err := r.readBucket(&entry, depth+1); err != nil {
		return err
	}
	if r.unread < 0 {
		return errNotBolt
	}
	bucket.entries = append(bucket.entries, entry)
	return nil
}

func (r *boltReader) readBucket(bucket *boltEntry, depth int) error {
	if len(bucket.value) < bucketHeader {
		return errNotBolt
	}
	// A small bucket has its page inside its value.
	page := bucket.value[bucketHeader:]
	if root := binary.LittleEndian.Uint64(bucket.value); root != 0 {
		page = r.page(root)
	}
	return r.readPage(bucket, page, depth)
}
