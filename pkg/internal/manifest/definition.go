package manifest

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Definition is the part of a CRD's spec that names its kind. client-go has no type for it.
type Definition struct {
	Group string `json:"group"`
	Names struct {
		Kind   string `json:"kind"`
		Plural string `json:"plural"`
	} `json:"names"`
	Versions []struct {
		Name    string `json:"name"`
		Served  bool   `json:"served"`
		Storage bool   `json:"storage"`
	} `json:"versions"`
}

// DefinitionOf reads a CRD.
func DefinitionOf(crd *unstructured.Unstructured) (Definition, error) {
	var whole struct {
		Spec Definition `json:"spec"`
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(crd.Object, &whole)
	return whole.Spec, err
}
