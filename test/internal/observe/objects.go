package observe

import (
	"encoding/json"
	"path"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// volatile has the fields that differ between any two clusters, by kind. Those under "" are of every kind.
var volatile = map[string][]string{
	"": {
		"metadata uid", "metadata resourceVersion", "metadata creationTimestamp", "metadata generation",
		"metadata managedFields", "metadata ownerReferences",
		"metadata annotations kubectl.kubernetes.io/last-applied-configuration",
	},
	"Pod": {
		"metadata annotations kubernetes.io/config.hash", "metadata annotations kubernetes.io/config.mirror",
		"metadata annotations kubernetes.io/config.seen",
	},
	"Lease":     {"spec acquireTime", "spec renewTime", "spec holderIdentity", "metadata labels"},
	"Endpoints": {"subsets", "metadata annotations"},
}

// lasting has the fields of a status that count.
var lasting = map[string][]string{
	"Node": {"addresses", "allocatable", "daemonEndpoints", "features", "nodeInfo containerRuntimeVersion",
		"nodeInfo kubeletVersion"},
	"Deployment": {"readyReplicas"},
	"DaemonSet":  {"numberReady"},
}

func (f Facts) addObjects(prefix string, text []byte) error {
	var list struct{ Items []map[string]tree }
	if err := json.Unmarshal(text, &list); err != nil {
		return err
	}
	for _, item := range list.Items {
		f.addObject(prefix, unstructured.Unstructured{Object: item})
	}
	return nil
}

func (f Facts) addObject(prefix string, object unstructured.Unstructured) {
	kind := object.GetKind()
	key := path.Join(prefix, kind, object.GetNamespace(), object.GetName())
	if stem, generated := stemOf(object); generated {
		// What such an object is made from has been observed, so only their number counts.
		key = path.Join(prefix, kind, object.GetNamespace(), stem+"*")
		count, _ := strconv.Atoi(f[key])
		f[key] = strconv.Itoa(count + 1)
		return
	}
	status, _ := object.Object["status"].(map[string]tree)
	delete(object.Object, "status")
	for _, field := range lasting[kind] {
		value, _, _ := unstructured.NestedFieldNoCopy(status, strings.Fields(field)...)
		f.addTree(key+"/status/"+field, value)
	}
	for _, field := range append(volatile[""], volatile[kind]...) {
		unstructured.RemoveNestedField(object.Object, strings.Fields(field)...)
	}
	if len(object.GetAnnotations()) == 0 {
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations")
	}
	if kind == "ConfigMap" {
		data, _ := object.Object["data"].(map[string]tree)
		for name, value := range data {
			text, _ := value.(string)
			data[name] = readData(text)
		}
	}
	f.addTree(key, object.Object)
}

// stemOf returns the fixed part of a name that is partly random.
func stemOf(object unstructured.Unstructured) (stem string, generated bool) {
	if app := object.GetLabels()["pod-template-hash"]; app != "" {
		stem, _, _ = strings.Cut(object.GetName(), app)
		return stem, true
	}
	switch name := object.GetName(); {
	case object.GetGenerateName() != "":
		return object.GetGenerateName(), true
	case object.GetKind() == "ControllerRevision", object.GetKind() == "Lease" && strings.HasPrefix(name, "apiserver-"):
		return name[:strings.LastIndex(name, "-")+1], true
	case object.GetKind() == "ClusterTrustBundle":
		// Its name ends in a hash of the cluster's CA.
		return name[:strings.LastIndex(name, ":")+1], true
	}
	return "", false
}

// readData returns a value of a ConfigMap as a document, if it is one, and without its certificates.
func readData(text string) tree {
	if strings.HasPrefix(text, "-----BEGIN CERTIFICATE") {
		return "a certificate"
	}
	var document map[string]tree
	if yaml.Unmarshal([]byte(embeddedData.ReplaceAllString(text, "$1: data")), &document) != nil {
		return text
	}
	return document
}
