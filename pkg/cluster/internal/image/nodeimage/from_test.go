//go:build unix

package nodeimage_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func TestOwnBinaries(t *testing.T) {
	programs := []string{"kubeadm", "kubelet", "kubectl", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"}
	run(t, func(t *testing.T, w *fake.World, b nodeimage.Builder) {
		dir := t.TempDir()
		for _, name := range programs {
			w.Must(os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho "+version+"\n"), 0o755))
		}
		// The registry has this version, but its image lacks the user's binaries.
		_, err := b.Build(t.Context(), nodeimage.Request{From: dir})
		w.WantError(err, nil, "building from packages needs")

		_, err = b.Build(t.Context(), nodeimage.Request{From: dir, Version: "v1.30.3"})
		w.WantError(err, failure.ErrInvalid, "are "+version+", not v1.30.3")

		for _, name := range programs {
			path := filepath.Join(dir, name)
			w.Must(os.Rename(path, path+".away"))
			_, err = b.Build(t.Context(), nodeimage.Request{From: dir})
			w.WantError(err, failure.ErrInvalid, path)
			w.Must(os.Rename(path+".away", path))
		}
		wantCalls(t, w, 0, 0)
	})
}
