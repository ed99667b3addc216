package imageload

import (
	"context"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/node"
)

// parseNames returns the digest of each name in the output of "ctr images list".
func parseNames(listing string) map[string]string {
	digests := map[string]string{}
	for line := range strings.Lines(listing) {
		// The first columns are the name, the type and the digest.
		if fields := strings.Fields(line); len(fields) > 2 && strings.HasPrefix(fields[2], "sha256:") {
			digests[fields[0]] = fields[2]
		}
	}
	return digests
}

// removeReplaced removes the images that have lost their last name to an import. containerd keeps each under its ID,
// until the kubelet finds the disk nearly full. A container that runs keeps its files.
func (s *contentStore) removeReplaced(ctx context.Context, imported []string) error {
	var before []string
	for _, name := range imported {
		if digest := s.names[name]; digest != "" {
			before = append(before, digest)
		}
	}
	if len(before) == 0 {
		return nil
	}
	listing, err := node.Output(ctx, s.node, ctrImages("list")...)
	if err != nil {
		return err
	}
	var ids []string
	now := parseNames(string(listing))
	for name, digest := range now {
		if !strings.HasPrefix(name, "sha256:") {
			before = slices.DeleteFunc(before, func(other string) bool { return other == digest })
		}
	}
	for name, digest := range now {
		if slices.Contains(before, digest) {
			ids = append(ids, name)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return s.node.Run(ctx, node.Command{Args: ctrImages("remove", ids...)})
}

// Remove takes some names from a node's images, and removes each image that has no other.
func Remove(ctx context.Context, n Node, names []string) error {
	s, err := inspectStore(ctx, n)
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return s.names[name] == "" })
	if len(names) == 0 {
		return nil
	}
	if err := n.Run(ctx, node.Command{Args: ctrImages("remove", names...)}); err != nil {
		return err
	}
	return s.removeReplaced(ctx, names)
}
