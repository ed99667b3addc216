package kubeconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"

	"go.yaml.in/yaml/v3"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	k8syaml "sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

const emptyConfig = "apiVersion: v1\nkind: Config\n"

// document is a kubeconfig as a YAML tree. A round trip through client-go's
// types would lose comments, order and the fields that they do not know.
type document struct {
	original []byte
	// trees holds every YAML document in the file. kubectl reads only the
	// first, whose mapping is root.
	trees []*yaml.Node
	root  *yaml.Node
}

func parseDocument(data []byte) (*document, error) {
	if _, err := clientcmd.Load(data); err != nil {
		return nil, err
	}
	trees, err := parseTrees(data)
	if err == nil && len(trees) == 0 {
		// The file holds comments at most, which stay on top.
		trees, err = parseTrees([]byte(string(data) + "\n" + emptyConfig))
	}
	if err != nil {
		return nil, err
	}
	root := trees[0].Content[0]
	if root.Kind != yaml.MappingNode {
		// client-go accepted it, so it is null.
		*root = yaml.Node{Kind: yaml.MappingNode}
	}
	if len(root.Content) == 0 {
		root.Style = 0
		set(root, "apiVersion", text("v1"))
		set(root, "kind", text("Config"))
	}
	return &document{original: data, trees: trees, root: root}, nil
}

func parseTrees(data []byte) ([]*yaml.Node, error) {
	var trees []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		tree := new(yaml.Node)
		if err := decoder.Decode(tree); errors.Is(err, io.EOF) {
			return trees, nil
		} else if err != nil {
			return nil, err
		}
		trees = append(trees, tree)
	}
}

// encode returns the file's new content. It refuses if kubectl would see a
// change in any entry but the named one, as YAML anchors can bring about.
func (d *document) encode(name string) ([]byte, error) {
	data, err := d.marshal()
	if err == nil {
		before, errBefore := othersThan(name, d.original)
		after, errAfter := othersThan(name, data)
		if errBefore == nil && errAfter == nil && reflect.DeepEqual(before, after) {
			return data, nil
		}
	}
	return nil, failure.WithFix(
		failure.Errorf(failure.ErrRefused, "changing %q would alter other entries", name),
		"replace the file's YAML anchors and aliases with plain values")
}

func (d *document) marshal() ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	// kubectl's layout.
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	for _, tree := range d.trees {
		if err := encoder.Encode(tree); err != nil {
			return nil, err
		}
	}
	if err := encoder.Close(); err != nil {
		return nil, err
	}
	if d.root.Style != yaml.FlowStyle || !json.Valid(d.original) {
		return out.Bytes(), nil
	}
	// A JSON file stays JSON, for the scripts that read it.
	compact, err := k8syaml.YAMLToJSON(out.Bytes())
	if err != nil {
		return nil, err
	}
	out.Reset()
	err = json.Indent(&out, append(compact, '\n'), "", "  ")
	return out.Bytes(), err
}

func othersThan(name string, data []byte) (*api.Config, error) {
	config, err := clientcmd.Load(data)
	if err != nil {
		return nil, err
	}
	delete(config.Clusters, name)
	delete(config.AuthInfos, name)
	delete(config.Contexts, name)
	config.CurrentContext = ""
	return config, nil
}
