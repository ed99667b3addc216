package snapshot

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
