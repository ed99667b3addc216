package kube

import (
	"context"
	"encoding/json"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"
)

// The API types may be older than the cluster, and drop each field that they do not know.
// So an object that was read is never written back whole: only its changes are.

// apiObject is a pointer to one of the API types.
type apiObject interface {
	runtime.Object
	metav1.Object
}

// patcher is the typed client of one kind of object.
type patcher[T apiObject] interface {
	Patch(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (T, error)
}

// update sends the changes to an object that was read. It fails with a conflict if the server has a later version.
func update[T apiObject](ctx context.Context, objects patcher[T], read, changed T) error {
	// The version then differs, and so becomes the patch's precondition.
	unversioned, _ := read.DeepCopyObject().(T)
	unversioned.SetResourceVersion("")
	patch, err := changes(unversioned, changed)
	if err != nil {
		return err
	}
	_, err = objects.Patch(ctx, read.GetName(), types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	return err
}

// rewrite returns, as JSON, a YAML document with the changes made to the object that was read from it.
func rewrite(document []byte, changed runtime.Object) ([]byte, error) {
	source, err := yaml.YAMLToJSON(document)
	if err != nil {
		return nil, err
	}
	read, _ := reflect.New(reflect.TypeOf(changed).Elem()).Interface().(runtime.Object)
	if err := json.Unmarshal(source, read); err != nil {
		return nil, err
	}
	patch, err := changes(read, changed)
	if err != nil {
		return nil, err
	}
	return strategicpatch.StrategicMergePatch(source, patch, changed)
}

// changes returns the strategic merge patch that turns one object into another.
func changes(from, to runtime.Object) ([]byte, error) {
	before, err := json.Marshal(from)
	if err != nil {
		return nil, err
	}
	after, err := json.Marshal(to)
	if err != nil {
		return nil, err
	}
	return strategicpatch.CreateTwoWayMergePatch(before, after, to)
}
