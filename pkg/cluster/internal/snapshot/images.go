package snapshot

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"
)

// metadataRoot is the bucket that holds containerd's namespaces.
const metadataRoot = "v1"

// readMetadata returns the namespaces in a node's saved meta.db.
func readMetadata(name string, data []byte) (boltEntry, error) {
	all, err := readBolt(data)
	if err != nil {
		return all, damaged("%s: %v", name, err)
	}
	root, found := all.bucket(metadataRoot)
	if !found {
		return root, damaged("%s: it is not containerd's metadata in a layout that kjoin knows", name)
	}
	return root, nil
}

// withImages returns containerd's metadata for a restored node: the seed's, with the images
// and the blobs of the node that was saved. The saved containers and unpacked layers are left
// out, so the kubelet has nothing to clean up, and containerd unpacks an image at its first use.
//
// The buckets are v1/NAMESPACE/images and v1/NAMESPACE/content/blob, as containerd's
// core/metadata/buckets.go describes. They are copied whole, and both sides have one containerd.
func withImages(seed []byte, saved boltEntry) ([]byte, error) {
	// bbolt works only on files.
	folder, err := os.MkdirTemp("", "kjoin-images-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	file := filepath.Join(folder, "seed")
	if err := os.WriteFile(file, seed, 0o600); err != nil {
		return nil, err
	}
	merged, err := bbolt.Open(file, 0o600, &bbolt.Options{NoSync: true, NoGrowSync: true})
	if err != nil {
		return nil, fmt.Errorf("containerd's metadata in the base: %w", err)
	}
	err = merged.Update(func(to *bbolt.Tx) error { return copyImages(saved, to) })
	if err := errors.Join(err, merged.Close()); err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}

func copyImages(from boltEntry, to *bbolt.Tx) error {
	root := to.Bucket([]byte(metadataRoot))
	if root == nil {
		return errors.New("containerd's metadata has a layout that kjoin does not know")
	}
	for _, namespace := range from.entries {
		for _, path := range [][]string{{"images"}, {"content", "blob"}} {
			if err := replaceBucket(namespace, root, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// replaceBucket copies the bucket at a path below from, if there is one, to the same place in parent.
func replaceBucket(from boltEntry, parent *bbolt.Bucket, path []string) error {
	if len(path) == 0 {
		return copyBucket(from, parent)
	}
	child, found := from.bucket(path[0])
	if !found {
		return nil
	}
	to, err := parent.CreateBucketIfNotExists(from.key)
	if err != nil {
		return err
	}
	return replaceBucket(child, to, path[1:])
}

func copyBucket(from boltEntry, parent *bbolt.Bucket) error {
	if parent.Bucket(from.key) != nil {
		if err := parent.DeleteBucket(from.key); err != nil {
			return err
		}
	}
	to, err := parent.CreateBucket(from.key)
	if err != nil {
		return err
	}
	for _, entry := range from.entries {
		if entry.isBucket {
			err = copyBucket(entry, to)
		} else {
			err = to.Put(entry.key, entry.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
