// Package kwok says where upstream's simulator of nodes comes from, and how kjoin runs it.
package kwok

import (
	"embed"
	"io/fs"
)

const (
	// Image is upstream's.
	Image = "registry.k8s.io/kwok/kwok:v0.8.0@sha256:6d25aa8fbdfe78845423160bf125b5513f9522e2770981f0945c2a250c2b26f0"
	// Program is its path in either image.
	Program = "/usr/local/bin/kwok"
)

// Stages is kwok's config.
//
//go:embed stages.yaml
var Stages []byte

//go:embed program
var folder embed.FS

// Module returns the Go module that compiles the program. Its files' names end in .in.
func Module() fs.FS {
	module, _ := fs.Sub(folder, "program") // the path is valid
	return module
}
