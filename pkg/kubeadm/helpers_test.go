package kubeadm

import (
	"encoding/json"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// A version on each side of the two changes of API version.
const (
	bothV3   = "v1.30.3"
	between  = "v1.34.3"
	bothV4   = "v1.36.1"
	testHash = "sha256:0000000000000000000000000000000000000000000000000000000000000000"
)

var eras = []string{bothV3, between, bothV4}

func bootstrap(version string) Input {
	return Input{
		Cluster: &config.Cluster{Name: "demo", Networking: config.Networking{
			IPFamily: config.IPv4, APIServerAddress: "127.0.0.1", KubeProxyMode: config.IPTablesProxy,
			PodSubnet: "10.244.0.0/16", ServiceSubnet: "10.96.0.0/16",
		}},
		Node: config.Node{Role: config.ControlPlane}, NodeName: "demo-control-plane",
		Version: version, Bootstrap: true, Addresses: []string{"172.30.0.2"},
		Endpoint: "demo-api:6443", JoinEndpoint: "172.30.0.2:6443",
		Token: "abcdef.0123456789abcdef", CAHash: testHash, ProviderID: "kjoin://demo",
	}
}

func asWorker(in Input) Input {
	in.Bootstrap, in.NodeName, in.Node.Role = false, "demo-worker", config.Worker
	return in
}

func mustRender(t *testing.T, in Input) Output {
	t.Helper()
	out, err := Render(in)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// parse returns the documents of out by their kinds.
func parse(t *testing.T, out Output) patch.Object {
	t.Helper()
	all := patch.Object{}
	for text := range strings.SplitSeq(string(out.Config), "\n---\n") {
		var tree patch.Object
		if err := yaml.UnmarshalStrict([]byte(text+"\n"), &tree); err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
		all[patch.Get[string](tree, "kind")] = tree
	}
	return all
}

// lookUp returns the value at a path such as "Cluster.apiServer.certSANs", as
// JSON. A step into arguments, in either form, gives that name's values with
// a space between. It returns "" for a value that is absent.
func lookUp(t *testing.T, out Output, at string) string {
	t.Helper()
	path := strings.Split(at, ".")
	path[0] += "Configuration"
	all, last := parse(t, out), len(path)-1
	if last > 0 && strings.HasSuffix(path[last-1], "xtraArgs") {
		flags, err := readArgs(patch.Get[patch.Value](all, path[:last]...))
		if err != nil {
			t.Fatal(err)
		}
		var values []string
		for _, each := range flags {
			if each.Name == path[last] {
				values = append(values, each.Value)
			}
		}
		return strings.Join(values, " ")
	}
	switch value := patch.Get[patch.Value](all, path...).(type) {
	case nil:
		return ""
	case string:
		return value
	default:
		text, err := json.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
}

type values map[string]string

func expect(t *testing.T, out Output, want values) {
	t.Helper()
	for at, value := range want {
		if got := lookUp(t, out, at); got != value {
			t.Errorf("%s is %q, want %q", at, got, value)
		}
	}
}

// expectWarning wants one warning that holds text, or none if text is empty.
func expectWarning(t *testing.T, out Output, text string) {
	t.Helper()
	if text == "" && len(out.Warnings) == 0 || text != "" && len(out.Warnings) == 1 && strings.Contains(out.Warnings[0], text) {
		return
	}
	t.Errorf("warnings are %q, want %q", out.Warnings, text)
}

func jsonPatch(version, kind, text string) []config.PatchJSON6902 {
	p := config.PatchJSON6902{Version: version, Kind: kind, Patch: text}
	if version != "" {
		p.Group = "kubeadm.k8s.io"
	}
	return []config.PatchJSON6902{p}
}
