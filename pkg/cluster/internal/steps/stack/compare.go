package stack

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/apply"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// difference is how a cluster's stack differs from a Stack.
type difference struct {
	// objects has an item for each object that stays or comes. A Pending one is applied.
	objects []tracked
	// releases has one for each chart. A Pending one is installed, and has the Objects from before.
	releases map[*entry]*release
	// leaving and uninstalled exist, and are no longer listed.
	leaving     []item
	uninstalled []release
	// recreated are the changed Jobs and Pods, which the API does not update.
	recreated []manifest.Object
	// present has the keys of the stored items that exist.
	present map[string]*unstructured.Unstructured
}

// tracked is an item, and the object that it is applied from or else one that only names it.
type tracked struct {
	item
	source manifest.Object
}

// Compare connects, and finds how the cluster's stack differs. It changes nothing.
func (in *Installer) Compare(ctx context.Context, via state.Container) error {
	if err := in.connect(ctx, via); err != nil {
		return err
	}
	stored, err := in.loadInventory(ctx)
	if err != nil {
		return err
	}
	in.difference = difference{releases: map[*entry]*release{}}
	if err := in.findStored(ctx, stored); err != nil {
		return err
	}
	if err := in.compareObjects(ctx, stored.Objects); err != nil {
		return err
	}
	return in.compareReleases(ctx, stored.Releases)
}

// findStored also corrects the namespace of an item that was stored before its kind was served.
func (in *Installer) findStored(ctx context.Context, stored inventory) error {
	lists := [][]item{stored.Objects}
	for _, r := range stored.Releases {
		lists = append(lists, r.Objects)
	}
	items := map[manifest.Object]*item{}
	for _, list := range lists {
		for i := range list {
			items[list[i].object()] = &list[i]
		}
	}
	found, err := in.client.Find(ctx, "", slices.Collect(maps.Keys(items)))
	in.present = map[string]*unstructured.Unstructured{}
	for object, i := range items {
		if i.Namespace = object.GetNamespace(); found[object] != nil {
			in.present[i.key()] = found[object]
		}
	}
	return err
}

// isMissing is false for what runs once, and may be deleted when it has ended.
func (d *difference) isMissing(i item) bool {
	return d.present[i.key()] == nil && i.GenerateName == "" && !i.object().Is(apply.Job)
}

func (in *Installer) compareObjects(ctx context.Context, stored []item) error {
	wanted, exists, err := in.wantedObjects(ctx)
	if err != nil {
		return err
	}
	before := map[string]item{}
	for _, i := range stored {
		before[i.key()] = i
	}
	listed := map[string]bool{}
	for _, t := range wanted {
		old, known := before[t.key()]
		t.Keep, listed[t.key()] = old.Keep || !known && exists[t.key()], true
		t.Pending = !known || old.Pending || old.Digest != t.Digest || in.isMissing(old)
		if t.GenerateName != "" && known {
			t.Name = old.Name
		}
		if t.Pending && in.present[t.key()] != nil && !t.Keep && (t.GenerateName != "" || t.source.Is(apply.Job, "Pod")) {
			in.recreated = append(in.recreated, old.object())
		}
		if !t.Pending {
			t.source = t.object()
		}
		in.objects = append(in.objects, t)
	}
	for _, i := range stored {
		switch {
		case listed[i.key()]:
		// Such an add-on's manifests have not been read.
		case slices.Contains(in.config.Addons, i.Addon) && in.AddonImages == nil:
			i.Pending = i.Pending || in.isMissing(i)
			in.objects = append(in.objects, tracked{i, i.object()})
		case i.object().Is(manifest.Namespace) && slices.ContainsFunc(wanted, func(t tracked) bool { return t.Namespace == i.Name }):
			i.Pending = false
			in.objects = append(in.objects, tracked{i, i.object()})
		case in.present[i.key()] != nil && !i.Keep:
			in.leaving = append(in.leaving, i)
		}
	}
	return nil
}

// wantedObjects returns the entries' objects and namespaces, and the keys of those that exist.
func (in *Installer) wantedObjects(ctx context.Context) (wanted []tracked, exists map[string]bool, _ error) {
	exists = map[string]bool{}
	add := func(e *entry, objects []manifest.Object) error {
		found, err := in.client.Find(ctx, e.namespace, objects)
		for _, object := range objects {
			t := tracked{itemOf(object), object}
			if t.Digest = digestOf(object); e.isAddon {
				t.Addon = e.name
			}
			wanted, exists[t.key()] = append(wanted, t), found[object] != nil
		}
		return err
	}
	for _, e := range in.entries {
		if e.chart == nil {
			if err := add(e, e.objects); err != nil {
				return nil, nil, err
			}
		}
	}
	for _, e := range in.entries {
		namespace := manifest.Named("v1", manifest.Namespace, "", e.namespace, e.name)
		if _, listed := exists[itemOf(namespace).key()]; !listed && e.namespace != metav1.NamespaceDefault {
			if err := add(&entry{}, []manifest.Object{namespace}); err != nil {
				return nil, nil, err
			}
		}
	}
	// An object that is listed twice changes with either of its manifests.
	digests := map[string]string{}
	for _, t := range wanted {
		digests[t.key()] += t.Digest
	}
	for i, t := range wanted {
		if t.GenerateName == "" {
			wanted[i].Digest = digests[t.key()]
		}
	}
	return wanted, exists, nil
}

// digestOf leaves out the namespace, which is known only once the object's kind is served.
func digestOf(object manifest.Object) string {
	unplaced := object.DeepCopy()
	unplaced.SetNamespace("")
	data, _ := unplaced.MarshalJSON() // it was read from JSON
	return fmt.Sprintf("%.12x", sha256.Sum256(data))
}

func (in *Installer) compareReleases(ctx context.Context, stored []release) (err error) {
	for _, e := range in.entries {
		if e.chart == nil {
			continue
		}
		r := release{Name: e.name, Namespace: e.namespace, Pending: true}
		if r.Digest, err = digestOfChart(*e.chart); err != nil {
			return err
		}
		if at := slices.IndexFunc(stored, r.is); at >= 0 {
			old := stored[at]
			r.Objects, r.Keep, stored = old.Objects, old.Keep, slices.Delete(stored, at, at+1)
			r.Pending = old.Pending || old.Digest != r.Digest || slices.ContainsFunc(old.Objects, in.isMissing)
		} else {
			revisions, err := in.revisionsOf(ctx, r)
			if r.Keep = len(revisions) > 0; err != nil {
				return err
			}
		}
		in.releases[e] = &r
	}
	in.uninstalled = slices.DeleteFunc(stored, func(r release) bool { return r.Keep })
	if len(in.uninstalled) > 0 {
		return checkHelm()
	}
	return nil
}

// inventory returns what is stored while the difference is being applied or, with done, afterwards.
func (d *difference) inventory(done bool) (stored inventory) {
	seen := map[string]bool{}
	for _, t := range d.objects {
		// Applying it has given it these.
		t.Name, t.Namespace, t.Pending = cmp.Or(t.source.GetName(), t.Name), t.source.GetNamespace(), t.Pending && !done
		if !seen[t.key()] {
			seen[t.key()], stored.Objects = true, append(stored.Objects, t.item)
		}
	}
	for _, r := range d.releases {
		stored.Releases = append(stored.Releases, *r)
		stored.Releases[len(stored.Releases)-1].Pending = r.Pending && !done
	}
	if !done {
		stored.Objects, stored.Releases = append(stored.Objects, d.leaving...), append(stored.Releases, d.uninstalled...)
	}
	return stored
}

// ChangesAddons follows Compare, and reports whether FindAddons must come before the installation.
func (in *Installer) ChangesAddons() bool {
	return !slices.Equal(in.config.Addons, in.Cluster.Record.Config.Addons) ||
		slices.ContainsFunc(in.config.Addons, in.lacksAddon)
}

func (d *difference) lacksAddon(name string) bool {
	own := slices.DeleteFunc(slices.Clone(d.objects), func(t tracked) bool { return t.Addon != name })
	return len(own) == 0 || slices.ContainsFunc(own, func(t tracked) bool { return t.Pending })
}

// Changes follows Compare, and says what an installation would do to the objects.
func (in *Installer) Changes() (changes []string) {
	var applied, deleted, addons []string
	for _, t := range in.objects {
		if t.Pending && t.Addon == "" {
			applied = append(applied, t.source.Label())
		}
	}
	for _, i := range in.leaving {
		if i.Addon == "" {
			deleted = append(deleted, i.object().Label())
		}
		addons = append(addons, i.Addon)
	}
	add := func(verb string, names ...string) {
		if len(names) > 0 {
			changes = append(changes, verb+" "+failure.FirstFew(names))
		}
	}
	add("remove the add-on", slices.DeleteFunc(append(addons, in.Cluster.Record.Config.Addons...), func(name string) bool {
		return name == "" || slices.Contains(in.config.Addons, name)
	})...)
	for _, r := range in.uninstalled {
		add("uninstall the chart", r.Namespace+"/"+r.Name)
	}
	add("delete", deleted...)
	add("install the add-on", slices.DeleteFunc(slices.Clone(in.config.Addons), func(name string) bool { return !in.lacksAddon(name) })...)
	add("apply", applied...)
	for _, e := range in.entries {
		if r := in.releases[e]; r != nil && r.Pending {
			add(map[bool]string{true: "install", false: "upgrade"}[r.Objects == nil]+" the chart", r.Namespace+"/"+r.Name)
		}
	}
	return changes
}
