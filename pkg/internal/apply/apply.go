package apply

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// The order in which objects are applied. Those of one wave are applied at once.
const (
	// definitions are namespaces and CRDs.
	definitions = iota
	// settings come before the pods, which would back off without their accounts, rights and volumes.
	settings
	workloads
	// A webhook would block the Deployment of its own server.
	webhooks
	// Custom resources go through the webhooks.
	customResources
	waveCount
)

var workloadKinds = []string{
	"Pod", "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "ReplicationController",
	Job, "CronJob.batch",
}

// Job is the kind whose objects may be deleted as soon as they have ended.
const Job = "Job.batch"

const apiService = "APIService.apiregistration.k8s.io"

func waveOf(object manifest.Object) int {
	switch {
	case object.Is(manifest.Namespace, manifest.CRD):
		return definitions
	case object.Is(workloadKinds...):
		return workloads
	case object.Is(manifest.Mutating, manifest.Validating, apiService):
		return webhooks
	case scheme.Scheme.IsGroupRegistered(object.GroupVersionKind().Group):
		return settings
	}
	return customResources
}

// IsDefinition reports whether an object is a namespace or a CRD, which other objects need.
func IsDefinition(object manifest.Object) bool { return waveOf(object) == definitions }

// webhookDelay lets the API server's informer see a new webhook configuration.
const webhookDelay = 200 * time.Millisecond

// Apply applies objects in an order that works, whatever theirs. Those that name no namespace go to one.
// It waits only for namespaces and CRDs, and for what an object needs before the API takes it.
func (c *Client) Apply(ctx context.Context, namespace string, objects []manifest.Object) error {
	var waves [waveCount][]manifest.Object
	for _, object := range withoutRepeats(objects) {
		waves[waveOf(object)] = append(waves[waveOf(object)], object)
	}
	var later []refusal
	for number, wave := range waves {
		if number == customResources && len(wave) > 0 && len(waves[webhooks]) > 0 {
			time.Sleep(webhookDelay)
		}
		refused, err := c.applyAll(ctx, namespace, wave)
		if later = append(later, refused...); err != nil {
			return err
		}
		if number != definitions {
			continue
		}
		if err := c.applyLater(ctx, namespace, later); err != nil {
			return err
		}
		if later = nil; len(wave) > 0 {
			if err := c.Await(ctx, wave); err != nil {
				return err
			}
		}
	}
	return c.applyLater(ctx, namespace, later)
}

// withoutRepeats keeps the last of the objects with one name, as applying them in turn would.
func withoutRepeats(objects []manifest.Object) (kept []manifest.Object) {
	seen := map[string]bool{}
	for _, object := range slices.Backward(objects) {
		key := object.GroupVersionKind().Group + " " + object.Label()
		if !seen[key] || object.GetName() == "" {
			seen[key], kept = true, append(kept, object)
		}
	}
	slices.Reverse(kept)
	return kept
}

// refusal is an object that the API may take later.
type refusal struct {
	object manifest.Object
	err    error
}

// typedPatch matches what the server puts before a field that is unknown or of the wrong type.
var typedPatch = regexp.MustCompile(`^failed to create typed patch object \(.*?\): `)

// atOnce is how many requests are under way.
const atOnce = 8

func (c *Client) applyAll(ctx context.Context, namespace string, objects []manifest.Object) (later []refusal, _ error) {
	errs := make([]error, len(objects))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, object := range objects {
		group.Go(func() error { errs[i] = c.applyOne(ctx, object, namespace); return nil })
	}
	_ = group.Wait() // no call returns an error
	for i, object := range objects {
		switch err := errs[i]; {
		case err == nil:
			c.known = append(c.known, object)
		// No CRD adds a kind to one of Kubernetes' own groups.
		case errors.Is(err, ErrNotServed) && waveOf(object) == customResources, lacksAnother(err), isPassing(err):
			later = append(later, refusal{object, err})
		case typedPatch.MatchString(err.Error()):
			return nil, fmt.Errorf("apply %s: %s", object, typedPatch.ReplaceAllString(err.Error(), ""))
		default:
			return nil, fmt.Errorf("apply %s: %w", object, err)
		}
	}
	return later, nil
}

// isPassing reports whether a webhook, an aggregated API or etcd did not answer.
func isPassing(err error) bool {
	says := func(words string) bool { return strings.Contains(err.Error(), words) }
	return apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err) ||
		says("failed calling webhook") || says("conversion webhook") ||
		says("etcdserver: leader changed") || says("etcdserver: request timed out")
}

// lacksAnother reports whether an object names another, such as its service account, that may be about to appear.
func lacksAnother(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && strings.HasSuffix(err.Error(), " found")
}

// appearsWithin is how long a kind or an object that is missing may take to appear once no pod is starting.
// An operator that was just installed may add it, and a misspelt one must not take the whole time limit.
const appearsWithin = 5 * time.Second

// applyLater tries some objects again while the workloads come up.
func (c *Client) applyLater(ctx context.Context, namespace string, later []refusal) error {
	if len(later) == 0 {
		return nil
	}
	pods := c.newPodWatch()
	return c.poll(ctx, pods, func() (_ []pending, err error) {
		var objects []manifest.Object
		for _, each := range later {
			objects = append(objects, each.object)
		}
		if later, err = c.applyAll(ctx, namespace, objects); err != nil {
			return nil, err
		}
		var lacking []pending
		for _, each := range later {
			if !isPassing(each.err) && pods.settledFor() > appearsWithin {
				return nil, fmt.Errorf("apply %s: %w", each.object, each.err)
			}
			lacking = append(lacking, pending{object: each.object, why: each.err.Error(), needsOthers: isPassing(each.err)})
		}
		return lacking, nil
	})
}
