// Package node embeds what goes into a node, so that an installed kjoin needs no checkout.
package node

import "embed"

// Files holds:
//
//   - files/, which kjoin copies to /usr/local/lib/kjoin in each node;
//   - scripts/, which kjoin sends to a node each time that it runs one;
//   - packages/ and programs/, the recipe of a base that needs no registry.
//     Each folder in programs/ is a Go module whose files end in .in, because a
//     folder that holds a go.mod cannot be embedded;
//   - manifests/, objects that kjoin adds to a cluster.
//
//go:embed files scripts packages programs manifests
var Files embed.FS
