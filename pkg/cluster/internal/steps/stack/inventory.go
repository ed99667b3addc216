package stack

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// The inventory is a Secret, since the digest of a short password would give that away.
const (
	inventoryName = "kjoin-stack"
	inventoryType = "kjoin.io/stack"
	inventoryKey  = "inventory.json.gz"
)

// inventory is what the stack has put in a cluster. It is stored, so a field may be added but not changed.
type inventory struct {
	Objects  []item    `json:"objects,omitempty"`
	Releases []release `json:"releases,omitempty"`
}

// item is one object.
type item struct {
	APIVersion   string `json:"apiVersion"`
	Kind         string `json:"kind"`
	Namespace    string `json:"namespace,omitempty"`
	Name         string `json:"name,omitempty"`
	GenerateName string `json:"generateName,omitempty"`
	// Origin is as in manifest.Object, and Addon is set for the object of one.
	Origin string `json:"origin,omitempty"`
	Addon  string `json:"addon,omitempty"`
	// Digest is that of its manifest.
	Digest string `json:"digest,omitempty"`
	// Pending says that it may not have been applied, or has not been ready since.
	Pending bool `json:"pending,omitempty"`
	// Keep says that it stays when it leaves the stack, since it was there before or its chart says so.
	Keep bool `json:"keep,omitempty"`
	// HoldsData says that deleting it loses data.
	HoldsData bool `json:"holdsData,omitempty"`
}

// release is one of helm's.
type release struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// Digest, Pending and Keep are as in an item.
	Digest  string `json:"digest"`
	Pending bool   `json:"pending,omitempty"`
	Keep    bool   `json:"keep,omitempty"`
	Objects []item `json:"objects,omitempty"`
}

func (r release) is(other release) bool {
	return r.Name == other.Name && r.Namespace == other.Namespace
}

func itemOf(object manifest.Object) item {
	onDeletion, _, _ := unstructured.NestedString(object.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	i := item{
		APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName(),
		Origin: object.Origin, HoldsData: object.Is(storageKinds...) || onDeletion == "Delete",
	}
	if i.Name == "" {
		i.GenerateName = object.GetGenerateName()
	}
	return i
}

// storageKinds are those whose objects end only after the pods that use them.
var storageKinds = []string{manifest.Namespace, "PersistentVolumeClaim", "PersistentVolume"}

func itemsOfChart(objects []manifest.Object) (items []item) {
	for _, object := range objects {
		i := itemOf(object)
		i.Keep = object.GetAnnotations()["helm.sh/resource-policy"] == "keep"
		items = append(items, i)
	}
	return items
}

// object returns an object that has only the item's kind and name.
func (i item) object() manifest.Object {
	return manifest.Named(i.APIVersion, i.Kind, i.Namespace, i.Name, i.Origin)
}

// objectsOf leaves out an item whose name was never generated.
func objectsOf(items []item) (objects []manifest.Object) {
	for _, i := range items {
		if i.Name != "" {
			objects = append(objects, i.object())
		}
	}
	return objects
}

// key is the same for the items of one object, in any version of its API.
func (i item) key() string {
	name := i.Name
	if i.GenerateName != "" {
		name = i.GenerateName + i.Digest
	}
	return schema.FromAPIVersionAndKind(i.APIVersion, i.Kind).GroupKind().String() + " " + i.Namespace + "/" + name
}

func (in *Installer) loadInventory(ctx context.Context) (stored inventory, _ error) {
	secret, err := in.client.Typed.CoreV1().Secrets(metav1.NamespaceSystem).Get(ctx, inventoryName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return stored, nil
	}
	if err != nil {
		return stored, fmt.Errorf("read the stack's inventory: %w", err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(secret.Data[inventoryKey]))
	if err == nil {
		err = json.NewDecoder(reader).Decode(&stored)
	}
	if err != nil {
		return stored, failure.WithFix(fmt.Errorf("the Secret kube-system/%s is damaged: %w", inventoryName, err),
			"delete it; what the stack has installed so far then stays when it leaves the config")
	}
	return stored, nil
}

func (in *Installer) saveInventory(ctx context.Context, stored inventory) error {
	secrets := in.client.Typed.CoreV1().Secrets(metav1.NamespaceSystem)
	if len(stored.Objects)+len(stored.Releases) == 0 {
		return in.client.Delete(ctx, []manifest.Object{manifest.Named("v1", "Secret", metav1.NamespaceSystem, inventoryName, "kjoin")})
	}
	var data bytes.Buffer
	writer := gzip.NewWriter(&data)
	if err := errors.Join(json.NewEncoder(writer).Encode(stored), writer.Close()); err != nil {
		return err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: inventoryName}, Type: inventoryType, Data: map[string][]byte{inventoryKey: data.Bytes()},
	}
	_, err := secrets.Update(ctx, secret, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	}
	if err != nil {
		return fmt.Errorf("store the stack's inventory: %w", err)
	}
	return nil
}
