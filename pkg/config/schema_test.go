package config

import (
	"bytes"
	"encoding/json"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"
)

var update = flag.Bool("update", false, "rewrite "+schemaFile)

const schemaFile = "../../docs/kjoin.schema.json"

type schema struct {
	Dialect     string `json:"$schema,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	// Type has several entries where Read takes several, such as null for a list.
	Type       []string           `json:"type"`
	Enum       []string           `json:"enum,omitempty"`
	Pattern    string             `json:"pattern,omitempty"`
	Required   []string           `json:"required,omitempty"`
	Properties map[string]*schema `json:"properties,omitempty"`
	// Values describes the values of a map, under a pattern that every key matches.
	Values     map[string]*schema `json:"patternProperties,omitempty"`
	Additional *bool              `json:"additionalProperties,omitempty"`
	Items      *schema            `json:"items,omitempty"`
}

var schemaEnums = map[string][]string{
	"Cluster.Kind":             kinds,
	"Cluster.APIVersion":       apiVersions,
	"Node.Role":                toStrings(roles),
	"Networking.IPFamily":      toStrings(ipFamilies),
	"Networking.KubeProxyMode": toStrings(proxyModes),
	"Mount.Propagation":        toStrings(propagations),
	// kind takes a protocol in lower case, so its files have them.
	"PortMapping.Protocol": append(toStrings(protocols), "tcp", "udp", "sctp"),
	"Taint.Effect":         taintEffects,
}

var schemaRequired = map[string][]string{
	"Cluster":       {"kind", "apiVersion"},
	"Mount":         {"hostPath", "containerPath"},
	"PortMapping":   {"containerPort"},
	"PatchJSON6902": {"kind", "patch"},
	"Taint":         {"key", "effect"},
	"Registry":      {"host"},
	"Manifest":      {"path"},
	"Chart":         {"name", "chart"},
}

// fieldComments maps "Type.Field" to its comment.
func fieldComments(t *testing.T) map[string]string {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), "types.go", nil, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	comments, owner := map[string]string{}, ""
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.TypeSpec:
			owner = node.Name.Name
		case *ast.Field:
			comments[owner+"."+node.Names[0].Name] = node.Doc.Text()
		}
	}
	return comments
}

func describeType(t *testing.T, of reflect.Type, comments map[string]string) *schema {
	t.Helper()
	switch of.Kind() {
	case reflect.Pointer:
		return describeType(t, of.Elem(), comments)
	case reflect.Slice:
		return &schema{Type: []string{"array", "null"}, Items: describeType(t, of.Elem(), comments)}
	case reflect.Map:
		value := describeType(t, of.Elem(), comments)
		if of.Elem().Kind() == reflect.String {
			value.Type = append(value.Type, "boolean", "null")
		}
		return &schema{Type: []string{"object", "null"}, Values: map[string]*schema{"^": value}}
	case reflect.Struct:
		return describeStruct(t, of, comments)
	case reflect.Bool:
		return &schema{Type: []string{"boolean"}}
	case reflect.String:
		return &schema{Type: []string{"string", "number"}}
	default:
		return &schema{Type: []string{"integer", "string"}, Pattern: "^-?[0-9]+$"}
	}
}

func describeStruct(t *testing.T, of reflect.Type, comments map[string]string) *schema {
	t.Helper()
	s := &schema{Type: []string{"object", "null"}, Required: schemaRequired[of.Name()], Properties: map[string]*schema{}, Additional: new(false)}
	if hasShortForm(of) {
		s.Type = append(s.Type, "string")
	}
	fields := schemaFields[of]
	for name, f := range fields.byName {
		id := of.Name() + "." + f.Name
		property := describeType(t, f.Type, comments)
		if property.Enum = schemaEnums[id]; property.Enum != nil {
			property.Type = []string{"string"}
		}
		comment, ok := strings.CutPrefix(strings.Join(strings.Fields(comments[id]), " "), f.Name+" ")
		if !ok {
			t.Errorf("%s needs a comment that starts with its name", id)
		}
		property.Description = name + " " + comment
		if isKjoinOnly(f) {
			property.Description += " Needs apiVersion " + APIVersion + "."
		}
		s.Properties[name] = property
	}
	return s
}

func TestSchemaIsCurrent(t *testing.T) {
	root := describeType(t, reflect.TypeFor[Cluster](), fieldComments(t))
	root.Dialect, root.Title, root.Type = "http://json-schema.org/draft-07/schema#", "kjoin cluster", []string{"object"}
	want, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	if *update {
		writeFile(t, schemaFile, string(want)+"\n")
	}
	if got, err := os.ReadFile(schemaFile); err != nil || string(got) != string(want)+"\n" {
		t.Error("the schema is out of date; run: go test ./pkg/config -run TestSchemaIsCurrent -update")
	}
}

func checkAgainstSchema(t *testing.T, text []byte) error {
	t.Helper()
	compiled, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	data, err := yaml.YAMLToJSON(text)
	if err != nil {
		t.Fatal(err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return compiled.Validate(document)
}

func TestSchemaAccepts(t *testing.T) {
	accept := func(t *testing.T, names ...string) {
		t.Helper()
		for _, name := range names {
			text, err := os.ReadFile(name) //nolint:gosec // a test's own input
			if err == nil {
				err = checkAgainstSchema(t, text)
			}
			if err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	t.Run("every field", func(t *testing.T) { accept(t, "testdata/full.yaml") })
	t.Run("the corpus", func(t *testing.T) { accept(t, corpusFiles(t)...) })
}

func TestSchemaRefuses(t *testing.T) {
	for _, body := range []string{"nodez: []", "nodes: [{role: boss}]", "networking: {mtu: big}", "registries: [{}]", "featureGates: {A: []}"} {
		if checkAgainstSchema(t, []byte(ownHead+body)) == nil {
			t.Errorf("the schema accepts %s", body)
		}
	}
}
