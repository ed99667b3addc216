// Package manifest reads Kubernetes objects from files, folders, kustomizations and URLs.
// No error quotes a file, which may hold a Secret.
package manifest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/internal/yamldoc"
)

// Object is one object of a file.
type Object struct {
	*unstructured.Unstructured
	// Origin is FILE:LINE, or else words such as "the chart db".
	Origin string
}

// Named returns an object that has only a kind and a name.
func Named(apiVersion, kind, namespace, name, origin string) Object {
	object := Object{&unstructured.Unstructured{}, origin}
	object.SetAPIVersion(apiVersion)
	object.SetKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// Is reports whether the object is of one of some kinds, written as in "Deployment.apps" and "Pod".
func (o Object) Is(kinds ...string) bool {
	return slices.Contains(kinds, o.GroupVersionKind().GroupKind().String())
}

// Kinds that several packages ask for.
const (
	Namespace  = "Namespace"
	CRD        = "CustomResourceDefinition.apiextensions.k8s.io"
	Mutating   = "MutatingWebhookConfiguration.admissionregistration.k8s.io"
	Validating = "ValidatingWebhookConfiguration.admissionregistration.k8s.io"
)

// Label returns words such as "Deployment shop/web".
func (o Object) Label() string {
	return o.GetKind() + " " + strings.TrimPrefix(o.GetNamespace()+"/"+cmp.Or(o.GetName(), o.GetGenerateName()), "/")
}

func (o Object) String() string { return fmt.Sprintf("the %s (%s)", o.Label(), o.Origin) }

// Parse returns the objects in a file's content.
func Parse(file string, data []byte) (all []Object, _ error) {
	documents, faults := yamldoc.Split(data)
	if len(faults) > 0 {
		return nil, faults[0].In(file)
	}
	for _, document := range documents {
		origin := fmt.Sprintf("%s:%d", file, document.Line)
		objects, err := objectsIn(document.Text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", origin, err)
		}
		for _, object := range objects {
			all = append(all, Object{object, origin})
		}
	}
	return all, nil
}

// ParseOutput is Parse for what a program has written, whose lines mean nothing to the user.
func ParseOutput(origin string, data []byte) ([]Object, error) {
	objects, err := Parse(origin, data)
	for i := range objects {
		objects[i].Origin = origin
	}
	return objects, err
}

// ParseRendered is ParseOutput for what the API has already taken from another program.
// It accepts what that program did, such as a repeated key.
func ParseRendered(origin string, data []byte) (all []Object, _ error) {
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err != nil {
			return nil, err
		}
		// A template that renders nothing leaves a comment.
		objects, _ := objectsIn(string(document))
		for _, object := range objects {
			if object.GetName() != "" {
				all = append(all, Object{object, origin})
			}
		}
	}
}

// objectsIn returns a document's object, or the items of a List.
func objectsIn(document string) (objects []*unstructured.Unstructured, _ error) {
	// This reads YAML 1.1, as kubectl does.
	data, err := yaml.YAMLToJSON([]byte(document))
	if err != nil {
		return nil, errors.New("the document has a key or a value that JSON cannot hold; a template must be rendered first")
	}
	object := &unstructured.Unstructured{}
	// Unlike the standard one, this decoder keeps whole numbers exact.
	if utiljson.Unmarshal(data, &object.Object) != nil {
		return nil, errors.New("the document is a list or a text, and not a mapping with an apiVersion and a kind")
	}
	if !strings.HasSuffix(object.GetKind(), "List") || !object.IsList() {
		return []*unstructured.Unstructured{object}, check(object)
	}
	err = object.EachListItem(func(item runtime.Object) error {
		objects = append(objects, item.(*unstructured.Unstructured))
		return check(objects[len(objects)-1])
	})
	return objects, err
}

func check(object *unstructured.Unstructured) error {
	if _, _, err := unstructured.NestedString(object.Object, "metadata", "namespace"); err != nil {
		if value, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "namespace"); value != nil {
			return errors.New("its metadata.namespace is no text; put quotes around it")
		}
	}
	switch {
	case object.GetAPIVersion() == "" || object.GetKind() == "":
		return errors.New("the document needs an apiVersion and a kind")
	case object.GetName() == "" && object.GetGenerateName() == "":
		return fmt.Errorf("the %s needs a text as its metadata.name", object.GetKind())
	}
	if _, err := schema.ParseGroupVersion(object.GetAPIVersion()); err != nil {
		return err
	}
	_, err := Object{Unstructured: object}.secretValues()
	return err
}

// secretValues returns those of a Secret, as they are written and decoded.
// It refuses a value that the API server would quote in its own refusal.
func (o Object) secretValues() (values []string, _ error) {
	if !o.Is("Secret") {
		return nil, nil
	}
	for _, field := range []string{"data", "stringData"} {
		entries, isMapping := o.Object[field].(map[string]any)
		if !isMapping && o.Object[field] != nil {
			return nil, fmt.Errorf("the Secret's %s must be a mapping", field)
		}
		for key, value := range entries {
			text, isText := value.(string)
			if !isText && value != nil {
				return nil, fmt.Errorf("the Secret's %s.%s is no text; put quotes around it", field, key)
			}
			if values = append(values, text); field == "stringData" {
				continue
			}
			decoded, err := base64.StdEncoding.DecodeString(text)
			if err != nil {
				return nil, fmt.Errorf("the Secret's data.%s is not base64; plain text belongs under stringData", key)
			}
			values = append(values, string(decoded))
		}
	}
	return values, nil
}

// Secrets returns the values of the Secrets among some objects.
func Secrets(objects []Object) (values []string) {
	for _, object := range objects {
		own, _ := object.secretValues() // Parse has checked them
		values = append(values, own...)
	}
	return values
}
