// Package printed reads the manifests that kubeadm prints.
package printed

import (
	"bytes"
	"context"
	"regexp"
	"slices"

	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// With a folder of patches, kubeadm prints its progress among the manifests, and
// no line break after the dashes that begin CoreDNS's Deployment.
var (
	patchProgress  = regexp.MustCompile(`(?m)^\[patches\] .*\n`)
	gluedSeparator = regexp.MustCompile(`(?m)^---(\w)`)
)

// Addon runs one of kubeadm.Commands' PrintAddons with the node's configuration, and returns the objects as YAML.
func Addon(ctx context.Context, n node.Node, args []string) ([]byte, error) {
	var output bytes.Buffer
	// GOGC=off: kubeadm exits within a second, so collection only costs CPU.
	err := n.Run(ctx, node.Command{
		Args: slices.Concat([]string{"kubeadm"}, args, []string{"--config=" + nodefs.KubeadmConfig}),
		Env:  []string{"GOGC=off"}, Stdout: &output,
	})
	manifest := gluedSeparator.ReplaceAll(patchProgress.ReplaceAll(output.Bytes(), nil), []byte("---\n$1"))
	if slices.Contains(args, "--dry-run") {
		return dryRunObjects(manifest), err
	}
	return manifest, err
}

// dryRunObjects returns the objects that a dry run has printed, each line behind a tab.
func dryRunObjects(output []byte) []byte {
	var manifest []byte
	for line := range bytes.Lines(output) {
		if text, ok := bytes.CutPrefix(line, []byte("\t")); ok {
			manifest = append(manifest, text...)
		} else if bytes.HasPrefix(line, []byte("[dryrun] Attached object")) {
			manifest = append(manifest, "---\n"...)
		}
	}
	return manifest
}
