package actions

import (
	"bytes"
	"context"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
)

// manifest returns the objects of one of kubeadm's add-ons, and needs no API.
func (e *Env) manifest(ctx context.Context, addon string) ([]byte, error) {
	flag, extract := "--print-manifest", func(printed []byte) []byte { return printed }
	// Until 1.32, kubeadm refuses that flag beside --config.
	if release, err := version.ParseGeneric(e.Source.Image.Version); err == nil && release.LessThan(version.MajorMinor(1, 32)) {
		flag, extract = "--dry-run", dryRunObjects
	}
	var printed bytes.Buffer
	err := e.exec(ctx, e.Source, engine.Command{
		Args: []string{"kubeadm", "init", "phase", "addon", addon, flag, "--config=" + kubeadmConfigPath},
		Env:  []string{"GOGC=off"}, Stdout: &printed,
	})
	return extract(printed.Bytes()), err
}

// dryRunObjects returns the objects that a dry run has printed, each line behind a tab.
func dryRunObjects(printed []byte) []byte {
	var manifest []byte
	for line := range bytes.Lines(printed) {
		if text, ok := bytes.CutPrefix(line, []byte("\t")); ok {
			manifest = append(manifest, text...)
		} else if bytes.HasPrefix(line, []byte("[dryrun] Attached object")) {
			manifest = append(manifest, "---\n"...)
		}
	}
	return manifest
}
