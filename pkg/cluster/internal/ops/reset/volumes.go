package reset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/checkpoint"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// checkVolumes refuses a checkpoint whose volumes' data has gone with a node.
func (r *reset) checkVolumes(ctx context.Context) error {
	missing, err := checkpoint.OnVolumes(ctx, r.Cluster.Complete, r.saved.Volumes, "missing", r.saved.ID)
	if err != nil {
		return err
	}
	var lost []string
	r.saved.Volumes = slices.DeleteFunc(r.saved.Volumes, func(v checkpoint.Volume) bool {
		gone := slices.Contains(missing, v) ||
			!slices.ContainsFunc(r.Cluster.Complete, func(n state.Container) bool { return n.Hostname() == v.Node })
		if gone && !v.Absent {
			lost = append(lost, fmt.Sprintf("%s on %s", v, v.Node))
		}
		return gone && v.Absent
	})
	for _, pod := range r.saved.Pods {
		if claims := checkpoint.Claims(pod.Object); len(claims) > 0 && isOnDeletedNode(r.saved, pod) {
			lost = append(lost, fmt.Sprintf("%s on %s", claims[0], pod.Object.Spec.NodeName))
		}
	}
	if len(lost) == 0 {
		return nil
	}
	return failure.WithRemedy(
		failure.Errorf(failure.ErrRefused, "the checkpoint's copy of these is gone, as it is when a node is deleted: %s",
			failure.FirstFew(lost)),
		"take a checkpoint of the cluster's present state", r.Cluster.Remedy(failure.CreateCheckpoint))
}

// planRemovals notes the folders of the volumes that are about to be deleted, so that a later reset
// finds them if this one is killed. Before the first change, it refuses volumes whose data it cannot remove.
func (r *reset) planRemovals(ctx context.Context, differences []difference, first bool) error {
	removed, err := r.readVolumes(ctx, differences)
	if err != nil {
		return err
	}
	var foreign []string
	before := len(r.saved.Removals)
	for _, volume := range removed {
		folders, err := checkpoint.Folders(ctx, volume, r.Cluster.Complete, r.saved.Nodes)
		untouchable, isUntouchable := errors.AsType[checkpoint.Untouchable](err)
		switch {
		case isUntouchable && first && untouchable.Volume.Folder == "" && checkpoint.IsProvisioned(volume):
			foreign = append(foreign, untouchable.Volume.String())
		case isUntouchable:
			r.Cluster.Events.Noticef("%v, so its data stays", untouchable)
		case err != nil:
			return err
		}
		r.saved.Removals = append(r.saved.Removals, slices.DeleteFunc(folders, r.overlapsSaved)...)
	}
	if len(foreign) > 0 {
		err := failure.Errorf(failure.ErrRefused, "only its provisioner can remove the data of %s", failure.FirstFew(foreign))
		return failure.WithFix(err, "delete such claims, and wait until their volumes are gone")
	}
	if len(r.saved.Removals) == before {
		return nil
	}
	return r.SaveHead(ctx, r.saved.Head)
}

func (r *reset) overlapsSaved(v checkpoint.Volume) bool {
	return slices.ContainsFunc(r.saved.Volumes, func(saved checkpoint.Volume) bool {
		return saved.Node == v.Node && nodefs.Overlap(saved.Folder, v.Folder)
	})
}

// readVolumes returns the PersistentVolumes that are to be removed. It asks the API only for those that are encrypted.
func (r *reset) readVolumes(ctx context.Context, differences []difference) ([]corev1.PersistentVolume, error) {
	var keys []string
	for _, d := range differences {
		if d.remove && strings.HasPrefix(d.key, checkpoint.Key(volumes, "")) {
			keys = append(keys, d.key)
		}
	}
	values, err := etcd.GetAll(ctx, r.Keys, 0, keys)
	if err != nil {
		return nil, err
	}
	var found []corev1.PersistentVolume
	for _, value := range values {
		var volume corev1.PersistentVolume
		if message, readable := unwrap(value); !readable || volume.Unmarshal(message) != nil {
			all, err := r.API.AllVolumes(ctx)
			return slices.DeleteFunc(all, func(v corev1.PersistentVolume) bool {
				return values[checkpoint.Key(volumes, v.Name)] == nil
			}), err
		}
		found = append(found, volume)
	}
	return found, nil
}

// rewindVolumes runs once the pods that are gone have stopped writing. It returns the volumes that had changed.
func (r *reset) rewindVolumes(ctx context.Context) ([]checkpoint.Volume, error) {
	rewound, err := checkpoint.OnVolumes(ctx, r.Cluster.Complete, r.saved.Volumes, "rewind", r.saved.ID)
	if err != nil {
		return nil, failure.WithFix(err,
			"a volume needs room for a second copy; if the disk is full, free some, and reset the cluster again")
	}
	if len(rewound) > 0 {
		r.pods.stale = rewound
		if err := r.settle(ctx); err != nil {
			return nil, err
		}
	}
	return rewound, r.removeFolders(ctx)
}

func (r *reset) removeFolders(ctx context.Context) error {
	if len(r.saved.Removals) == 0 {
		return nil
	}
	// A folder that a user has named may have been there before its volume.
	for since, provisioned := range map[int64]bool{0: true, r.saved.Time: false} {
		folders := slices.DeleteFunc(slices.Clone(r.saved.Removals), func(v checkpoint.Volume) bool {
			return v.Provisioned != provisioned
		})
		kept, err := checkpoint.OnVolumes(ctx, r.Cluster.Complete, folders, "remove", strconv.FormatInt(since, 10))
		if err != nil {
			return err
		}
		for _, v := range kept {
			r.Cluster.Events.Noticef("%s on %s was there before %s, so its data stays", v.Folder, v.Node, v)
		}
	}
	r.saved.Removals = nil
	return r.SaveHead(ctx, r.saved.Head)
}
