package cluster

import (
	"context"
	"io"

	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/load"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// LoadOptions say where images go.
type LoadOptions struct {
	// Nodes are those to load into. None is every node, and those added later.
	Nodes []string
}

// LoadImages copies images from the Docker engine into nodes, sending each node
// only the blobs that it lacks. It returns their full names.
func (c *Cluster) LoadImages(ctx context.Context, refs []string, options LoadOptions) ([]string, error) {
	if len(refs) == 0 {
		return nil, failure.Errorf(ErrInvalid, "no image is named")
	}
	return load.Images(ctx, c.provider.backend, c.name, options.Nodes, refs)
}

// LoadArchive is LoadImages for a Docker or OCI archive, gzipped or not.
func (c *Cluster) LoadArchive(ctx context.Context, archive io.Reader, options LoadOptions) ([]string, error) {
	return load.Archive(ctx, c.provider.backend, c.name, options.Nodes, archive)
}
