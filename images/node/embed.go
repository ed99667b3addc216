// Package node embeds what goes into a node image, so that an installed kjoin
// can build one with no checkout.
package node

import "embed"

// Files holds:
//
//   - prepare.sh, which readies a base and unpacks its images;
//   - rootfs/, kjoin's own files in a node;
//   - packages/ and programs/, the recipe of a base that needs no registry.
//     Each folder in programs/ is a Go module whose files end in .in, because a
//     folder that holds a go.mod cannot be embedded;
//   - manifests/, objects that kjoin adds to a cluster.
//
//go:embed prepare.sh rootfs packages programs manifests
var Files embed.FS
