package checkpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/workloads"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Take makes the present state of a cluster with some nodes its checkpoint.
// If that fails or is killed, the earlier checkpoint still counts.
func (s *Store) Take(ctx context.Context, nodes []state.Container) error {
	return s.take(ctx, nodes, "")
}

// TakeFirst takes the checkpoint of a new cluster. A clone keeps one that the user had taken.
func (s *Store) TakeFirst(ctx context.Context, nodes []state.Container) error {
	if head, err := s.loadHead(ctx); err == nil && head.CreateOf == "" {
		return nil
	} else if err != nil && !errors.Is(err, failure.ErrRefused) {
		return err
	}
	return s.take(ctx, nodes, s.Cluster.Record.ID)
}

// listing is what the API says at about one moment.
type listing struct {
	pods     []corev1.Pod
	nodes    []corev1.Node
	services []corev1.Service
	volumes  []corev1.PersistentVolume
}

func (s *Store) list(ctx context.Context) (l listing, _ error) {
	ctx, cancel := deadline.Within(ctx, answerLimit)
	defer cancel()
	listings, ctx := errgroup.WithContext(ctx)
	listings.Go(func() (err error) { l.pods, err = s.API.AllPods(ctx); return err })
	listings.Go(func() (err error) { l.nodes, err = s.API.AllNodes(ctx); return err })
	listings.Go(func() (err error) { l.services, err = s.API.Services(ctx, ""); return err })
	listings.Go(func() (err error) { l.volumes, err = s.API.AllVolumes(ctx); return err })
	err := listings.Wait()
	return l, err
}

func (s *Store) take(ctx context.Context, nodes []state.Container, createOf string) error {
	now, err := s.list(ctx)
	if err != nil {
		return err
	}
	head := Head{
		Format: Format, ID: rand.Text()[:8], Time: s.time, Version: s.version(),
		StackRevision: s.Cluster.Record.StackRevision, CreateOf: createOf, KeyCheck: s.seal.Seal(nil, nil, nil, nil),
	}
	objects := nodeObjects(nodes, now.nodes)
	if head.Volumes, err = findVolumes(ctx, nodes, objects, now.volumes); err != nil {
		return err
	}
	if err := s.save(ctx, &head, nodes, objects, now); err != nil {
		// The disk may be full.
		ctx, cancel := deadline.ForCleanup(ctx, 10*time.Second)
		defer cancel()
		if earlier, err := s.loadHead(ctx); err == nil || errors.Is(err, failure.ErrRefused) {
			_ = errors.Join(keepVolumes(ctx, nodes, earlier.ID), s.removeAllBut(ctx, earlier.ID))
		}
		return failure.WithFix(err, "any earlier checkpoint still counts; if the disk is full, free some and try again")
	}
	if err := s.removeAllBut(ctx, head.ID); err != nil || createOf != "" && len(head.Volumes) == 0 {
		return err
	}
	return keepVolumes(ctx, nodes, head.ID)
}

// save writes the head last.
func (s *Store) save(
	ctx context.Context, head *Head, nodes []state.Container, objects map[string]corev1.Node, now listing,
) error {
	entries, revision, err := s.Keys.List(ctx, Registry)
	if err != nil {
		return err
	}
	head.Revision = revision
	copied := map[string]bool{}
	for _, pod := range now.pods {
		copied[NameOf(pod)] = (kube.HasEnded(pod) || IsMirror(pod)) && pod.DeletionTimestamp == nil
	}
	var keys []string
	for _, entry := range entries {
		resource, name := SplitKey(entry.Key)
		if resource != Events && !IsHeartbeat(resource) && (resource != Pods || copied[name]) {
			keys = append(keys, entry.Key)
		}
	}
	selectors := workloads.Selectors(now.services)
	saving, savingCtx := errgroup.WithContext(ctx)
	saving.Go(func() error { return s.copyObjects(savingCtx, *head, revision, keys) })
	saving.Go(func() error { return s.savePods(savingCtx, *head, now.pods) })
	saving.Go(func() error { return saveSealed(savingCtx, s, head.CopyKey(nodesFolder), objects) })
	saving.Go(func() error { return saveSealed(savingCtx, s, head.CopyKey(selectorsFolder), selectors) })
	if err := saving.Wait(); err != nil {
		return err
	}
	if err := saveVolumes(ctx, head, nodes, objects, now.pods); err != nil {
		return err
	}
	return s.SaveHead(ctx, *head)
}

func (s *Store) savePods(ctx context.Context, head Head, pods []corev1.Pod) (err error) {
	stored := map[string]Pod{}
	for _, pod := range pods {
		if IsMirror(pod) || kube.HasEnded(pod) || pod.DeletionTimestamp != nil {
			continue
		}
		each := NewPod(pod)
		if ControllerKey(pod) == "" {
			if each.Manifest, err = s.API.PodManifest(ctx, pod); apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				return err
			}
		}
		stored[NameOf(pod)] = each
	}
	return saveSealed(ctx, s, head.CopyKey(podsFolder), stored)
}

// nodeObjects returns the Node object of each container that has one, by its host name.
func nodeObjects(nodes []state.Container, objects []corev1.Node) map[string]corev1.Node {
	summaries, found := kube.Summarize(objects), map[string]corev1.Node{}
	for _, n := range nodes {
		if summary, registered := kube.FindNode(summaries, n.Hostname(), n.Addresses); registered {
			object := objects[slices.IndexFunc(objects, func(o corev1.Node) bool { return o.Name == summary.Name })]
			object.ManagedFields, object.Status.Images = nil, nil
			found[n.Hostname()] = object
		}
	}
	return found
}

// AddNodes adds new nodes to the cluster's checkpoint, so that a reset keeps their labels, their taints and
// the pods that its DaemonSets have there.
func (s *Store) AddNodes(ctx context.Context, nodes []state.Container) error {
	c, err := s.Load(ctx)
	if err != nil {
		return err
	}
	now, err := s.list(ctx)
	if err != nil {
		return err
	}
	objects := nodeObjects(nodes, now.nodes)
	var keys []string
	for _, object := range objects {
		keys = append(keys, Key(Nodes, object.Name), Key("csinodes", object.Name))
	}
	// A DaemonSet that has changed since must not get its pod into the checkpoint.
	const revisionLabel = "controller-revision-hash"
	revisions := map[string]string{}
	for _, pod := range c.Pods {
		revisions[ControllerKey(pod.Object)] = pod.Object.Labels[revisionLabel]
	}
	pods := slices.DeleteFunc(now.pods, func(pod corev1.Pod) bool {
		resource, _ := SplitKey(ControllerKey(pod))
		return resource != "daemonsets" || revisions[ControllerKey(pod)] != pod.Labels[revisionLabel] ||
			!slices.Contains(keys, Key(Nodes, pod.Spec.NodeName))
	})
	return errors.Join(s.copyObjects(ctx, c.Head, 0, keys), s.savePods(ctx, c.Head, pods),
		saveSealed(ctx, s, c.CopyKey(nodesFolder), objects))
}
