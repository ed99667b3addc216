package fake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/config"
)

// LabelRefused on an image says why the store script refuses it.
const LabelRefused = "fake.refused"

// LabelVersion on an image is its Kubernetes version, if that is not the default.
const LabelVersion = "fake.version"

func versionOf(image engine.Image) string {
	return cmp.Or(image.Labels[LabelVersion], config.DefaultKubernetesVersion)
}

// programsPath has those of a node's programs that were replaced. Each holds its version.
const programsPath = "/usr/bin"

func (c *container) versionOf(program string) string {
	return cmp.Or(string(c.files[programsPath+"/"+program]), versionOf(c.image))
}

// Run implements backend.Engine for the host's probe and for the filling of a store.
func (w *World) Run(ctx context.Context, spec engine.Spec) (io.ReadCloser, error) {
	var output strings.Builder
	script := withoutScript(spec.Command)[0]
	err := w.do(ctx, "Run", "", script, func() error {
		image, err := w.image(spec.Image)
		switch {
		case err != nil:
			return err
		case spec.GPUs != "" && slices.Contains(w.Lacks, "gpus"):
			return errors.New("the engine has no GPU support")
		case script == "probe-host":
			fmt.Fprintf(&output, "instances=%d\nwatches=524288\ndisk=107374182400\n", cmp.Or(w.InotifyInstances, 8192))
			for _, feature := range spec.Command[4:] {
				fmt.Fprintf(&output, "%s=%s\r\n", feature, map[bool]string{true: "no", false: "yes"}[slices.Contains(w.Lacks, feature)])
			}
		case script != "store":
			return w.unknownCommand(withoutScript(spec.Command))
		case image.Labels[LabelRefused] != "":
			fmt.Fprintf(&output, "refused=%s\r\n", image.Labels[LabelRefused])
		default:
			store := spec.Volumes[0]
			w.volumes[store.Volume] = engine.Volume{Name: store.Volume, Labels: store.Labels}
			fmt.Fprintf(&output, "version=%s\r\npause=pause:1\r\nprovisioner=provisioner:1\r\nhelper=helper:1\r\nend\r\n", versionOf(image))
		}
		return nil
	})
	return io.NopCloser(strings.NewReader(output.String())), err
}
