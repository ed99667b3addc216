package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/internal/apply"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// Losses follows Compare, and says what data an installation would delete.
func (in *Installer) Losses(ctx context.Context) (losses []string, _ error) {
	leaving := slices.Clone(in.leaving)
	for _, r := range in.uninstalled {
		leaving = append(leaving, r.Objects...)
	}
	for _, e := range in.entries {
		dropped, err := in.droppedByUpgrade(ctx, e)
		if leaving = append(leaving, dropped...); err != nil {
			return nil, in.withoutSecrets(err)
		}
	}
	for _, i := range leaving {
		now, label := in.present[i.key()], i.object().Label()
		switch {
		case now == nil || i.Keep:
		case i.HoldsData:
			losses = append(losses, "the "+label+" leaves the stack, and is deleted with all that it holds")
		case i.object().Is(manifest.CRD):
			instances, err := in.client.Instances(ctx, now)
			if err != nil {
				return nil, err
			}
			instances = slices.DeleteFunc(instances, func(label string) bool {
				return slices.ContainsFunc(leaving, func(other item) bool { return other.object().Label() == label })
			})
			if len(instances) > 0 {
				losses = append(losses, "the "+label+" leaves the stack, and is deleted with "+failure.FirstFew(instances))
			}
		}
	}
	return losses, nil
}

// droppedByUpgrade returns the objects that helm would delete. It asks helm only if one of them could hold data.
func (in *Installer) droppedByUpgrade(ctx context.Context, e *entry) ([]item, error) {
	r := in.releases[e]
	if r == nil || !r.Pending || !slices.ContainsFunc(r.Objects, func(i item) bool { return i.HoldsData || i.object().Is(manifest.CRD) }) {
		return nil, nil
	}
	var objects []manifest.Object
	err := in.withKubeconfig(func(path string) (err error) {
		objects, err = renderChart(ctx, path, e)
		return err
	})
	if err != nil {
		return nil, err
	}
	_, err = in.client.Find(ctx, e.namespace, objects)
	return slices.DeleteFunc(slices.Clone(r.Objects), func(old item) bool {
		return slices.ContainsFunc(objects, func(o manifest.Object) bool { return itemOf(o).key() == old.key() })
	}), err
}

// prune deletes what has left the stack. It comes first, since a new object may need an old one's name or port.
func (in *Installer) prune(ctx context.Context) error {
	leaving := append(objectsOf(in.leaving), in.recreated...)
	if len(leaving)+len(in.uninstalled) == 0 {
		return nil
	}
	// Their operator may be about to go.
	custom := slices.DeleteFunc(slices.Clone(leaving), func(o manifest.Object) bool { return !apply.IsCustomResource(o) })
	if err := in.deleteAndWait(ctx, custom); err != nil {
		return err
	}
	for _, r := range slices.Backward(in.uninstalled) {
		if err := in.uninstall(ctx, r); err != nil {
			return err
		}
	}
	return in.deleteAndWait(ctx, leaving)
}

// deleteAndWait leaves the wait for storage to awaitPruned: a pod that uses it may only be replaced by the installation.
func (in *Installer) deleteAndWait(ctx context.Context, objects []manifest.Object) error {
	if err := in.client.Delete(ctx, objects); err != nil {
		return err
	}
	return in.client.AwaitDeleted(ctx, slices.DeleteFunc(objects, func(o manifest.Object) bool { return o.Is(storageKinds...) }))
}

func (in *Installer) awaitPruned(ctx context.Context) error {
	leaving := slices.Clone(in.leaving)
	for _, r := range in.uninstalled {
		leaving = append(leaving, r.Objects...)
	}
	return in.client.AwaitDeleted(ctx, objectsOf(leaving))
}

// revisionsOf returns the Secrets in which helm keeps a release.
func (in *Installer) revisionsOf(ctx context.Context, r release) ([]corev1.Secret, error) {
	list, err := in.client.Typed.CoreV1().Secrets(r.Namespace).List(ctx, metav1.ListOptions{LabelSelector: "owner=helm,name=" + r.Name})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// forgetUnfinished deletes the revision that a killed helm has left, which would make the next refuse.
func (in *Installer) forgetUnfinished(ctx context.Context, r release) error {
	revisions, err := in.revisionsOf(ctx, r)
	for _, secret := range revisions {
		if strings.HasPrefix(secret.Labels["status"], "pending-") {
			err = errors.Join(err, in.client.Typed.CoreV1().Secrets(r.Namespace).Delete(ctx, secret.Name, metav1.DeleteOptions{}))
		}
	}
	return err
}

func (in *Installer) uninstall(ctx context.Context, r release) error {
	return in.withKubeconfig(func(path string) error {
		_, err := helm(ctx, path, "uninstall", "--namespace="+r.Namespace, r.Name)
		if err != nil && !strings.Contains(err.Error(), "release: not found") {
			return fmt.Errorf("uninstall the chart %s: %w", r.Name, err)
		}
		return nil
	})
}
