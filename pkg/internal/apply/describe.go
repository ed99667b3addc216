package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

const (
	// logLines is how many of a container's last lines an error has.
	logLines = 10
	// describeLimit is the time for finding them, which is needed most when the caller's has run out.
	describeLimit = 5 * time.Second
)

// describe names the object, the pod and the cause, and quotes the container's last lines.
func (w *podWatch) describe(ctx context.Context, s stuck) string {
	if s.pod == nil {
		return fmt.Sprintf("%s cannot make its pods: %s", s.owner, s.cause)
	}
	text := fmt.Sprintf("the pod %s/%s cannot start: %s", s.pod.Namespace, s.pod.Name, s.cause)
	if s.owner != nil && !s.owner.Is("Pod") {
		text = fmt.Sprintf("%s: its pod %s cannot start: %s", s.owner, s.pod.Name, s.cause)
	}
	if s.container == "" {
		return text
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), describeLimit)
	defer cancel()
	// The container may have started again since the list.
	for _, previous := range []bool{s.previous, !s.previous} {
		options := &corev1.PodLogOptions{Container: s.container, Previous: previous, TailLines: new(int64(logLines))}
		log, err := w.Typed.CoreV1().Pods(s.pod.Namespace).GetLogs(s.pod.Name, options).DoRaw(ctx)
		lines := strings.TrimSpace(string(log))
		if err == nil && lines != "" && !strings.HasPrefix(lines, "unable to retrieve container logs") {
			return text + "\n  its last lines:\n    " + strings.ReplaceAll(lines, "\n", "\n    ")
		}
	}
	return text
}

// describeWorst returns a further line for an error, if some pod is in trouble.
func (w *podWatch) describeWorst(ctx context.Context) string {
	return w.describeFirst(ctx, func(stuck) bool { return true })
}

// describeOf is describeWorst for the pods of one object.
func (w *podWatch) describeOf(ctx context.Context, object manifest.Object) string {
	return w.describeFirst(ctx, func(s stuck) bool { return s.owner != nil && *s.owner == object })
}

func (w *podWatch) describeFirst(ctx context.Context, wanted func(stuck) bool) string {
	listing, cancel := context.WithTimeout(context.WithoutCancel(ctx), describeLimit)
	defer cancel()
	_ = w.list(listing) // the last list is better than none
	all := slices.Concat(w.stuck, w.unready)
	at := slices.IndexFunc(all, wanted)
	if at < 0 {
		return ""
	}
	return "\n  " + w.describe(ctx, all[at])
}
