package config

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// Text that YAML would take for something else, if it were not treated as data.
var awkward = []string{"no", "null", "1.10", "0x1f", "a: b", "*a", "# b", "$(id)", `"'\`, "é😀", "a\n\tb\n", "---"}

func pick[T any](r *rand.Rand, choices []T) T { return choices[r.IntN(len(choices))] }

func randomCluster(r *rand.Rand) *Cluster {
	c := &Cluster{
		Kind: Kind, APIVersion: APIVersion, Name: pick(r, []string{"", "a", "1.30", "true"}),
		Networking:    Networking{IPFamily: pick(r, ipFamilies), KubeProxyMode: pick(r, proxyModes)},
		Registries:    []Registry{{Host: "r", Username: "u", Password: pick(r, awkward)}},
		SharedStorage: r.IntN(2) == 0,
		Nodes:         []Node{{}},
	}
	for i := range int32(r.IntN(6)) { //nolint:gosec // below 6
		c.Nodes = append(c.Nodes, Node{
			Role:              pick(r, roles),
			Labels:            map[string]string{pick(r, awkward[:4]): pick(r, awkward[:4])},
			Taints:            []Taint{{Key: "a", Effect: pick(r, taintEffects)}},
			ExtraMounts:       []Mount{{HostPath: pick(r, awkward), ContainerPath: "/" + pick(r, awkward), Propagation: pick(r, propagations)}},
			ExtraPortMappings: []PortMapping{{ContainerPort: 1 + r.Int32N(maxPort), HostPort: 8000 + i, Protocol: pick(r, protocols)}},
			Hooks:             Hooks{PostSetup: []string{pick(r, awkward)}},
		})
	}
	return c
}

func forSeeds(t *testing.T, test func(t *testing.T, r *rand.Rand)) {
	t.Helper()
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			test(t, rand.New(rand.NewPCG(seed, 0))) //nolint:gosec // must repeat
		})
	}
}

func toYAML(t *testing.T, c *Cluster) string {
	t.Helper()
	data, err := yaml.Marshal(c)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestAnyClusterReadsBackInAnyForm(t *testing.T) {
	forSeeds(t, func(t *testing.T, r *rand.Rand) {
		want := randomCluster(r)
		forms := savedForms(toYAML(t, want))
		forms["JSON"] = toJSON(t, want)
		for name, text := range forms {
			equal(t, name, want, mustRead(t, text))
		}
		resolved, _ := mustResolve(t, want)
		equal(t, "distinct names", len(want.Nodes), len(slices.Compact(slices.Sorted(slices.Values(resolved.NodeNames())))))
	})
}

func TestAnyMisspeltKeyIsLocatedAndCorrected(t *testing.T) {
	forSeeds(t, func(t *testing.T, r *rand.Rand) {
		lines := strings.Split(toYAML(t, randomCluster(r)), "\n")
		i, key := 0, ""
		for fieldLocations[key] == nil {
			i = r.IntN(len(lines))
			key, _, _ = strings.Cut(strings.TrimLeft(lines[i], " -"), ":")
		}
		at := r.IntN(len(key))
		lines[i] = strings.Replace(lines[i], key, key[:at+1]+key[at:], 1)
		_, err := Read(strings.NewReader(strings.Join(lines, "\n")))
		invalid, ok := errors.AsType[*Error](err)
		if !ok || !slices.ContainsFunc(invalid.Problems, func(p Problem) bool {
			return p.Line == i+1 && strings.Contains(p.Message, fmt.Sprintf("did you mean %q", key))
		}) {
			t.Errorf("line %d is %q; got %v", i+1, lines[i], err)
		}
	})
}

func FuzzRead(f *testing.F) {
	full, err := os.ReadFile("testdata/full.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(full)
	f.Add([]byte(kindHead + "nodes: [&a {labels: {a: }}, {<<: *a, role: Worker}]\nkubeadmConfigPatches: ['{kind: A, token: b}']"))
	f.Add([]byte(`{"kind": "Cluster", "apiVersion": "kjoin\/v1alpha1", "networking": {"mtu": "1400"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := Read(bytes.NewReader(data))
		if err != nil {
			if invalid, ok := errors.AsType[*Error](err); !ok || len(invalid.Problems) == 0 {
				t.Fatalf("got %v, want problems", err)
			}
			return
		}
		c.Redacted()
		// These would read files and variables of the machine that runs the test.
		c.CACertificates, c.Registries = nil, nil
		mustResolve(t, c)
	})
}
