package diagnose

import (
	"errors"
	"strings"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

var knownFixes = []struct{ symptom, fix string }{
	{"too many open files", "on the engine's machine, run `sudo sysctl fs.inotify.max_user_instances=8192`"},
	{"no space left on device", "free some space; `docker system df` shows what uses it"},
	{"cannot be pulled", "correct the image's name or imageRepository in the patches, or make its registry reachable from the nodes"},
	{"load required plugin", "correct containerdConfigPatches"},
	{"hostpath type check failed", "give the node that path with extraMounts, or correct extraVolumes in kubeadmConfigPatches"},
	{"unknown flag", "correct the argument in kubeadmConfigPatches"},
	{"feature gate", "correct featureGates for this Kubernetes version"},
}

// k0sFault is the fault of a node that runs k0s, whose patches are in another field of the config.
type k0sFault struct{ error }

func (f k0sFault) Unwrap() error { return f.error }

// WithKnownFix adds advice to an error that quotes a node's output, if the
// output shows a well-known mistake in the host or the config. It returns nil for nil.
func WithKnownFix(err error) error {
	if err == nil {
		return nil
	}
	text := strings.ToLower(err.Error())
	for _, known := range knownFixes {
		if !strings.Contains(text, known.symptom) {
			continue
		}
		if errors.As(err, new(k0sFault)) {
			known.fix = strings.ReplaceAll(known.fix, "kubeadmConfigPatches", "k0sConfigPatches")
		}
		return failure.WithFix(err, known.fix)
	}
	return err
}
