package kubeadm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/patch"
)

func awkwardText(random *rand.Rand) string {
	pieces := []string{"a", "5", "true", "null", "1e3", "~", ": ", " #", "\n", "\n---\n", "kind: X", `"`, "'", `\`, "{{ . }}", "*a", "é", "\t", " "}
	text := ""
	for range 1 + random.IntN(4) {
		text += pieces[random.IntN(len(pieces))]
	}
	return text
}

// Any run of patches to arguments, in any form, acts as writes to a map do,
// and text comes out as it went in.
func TestArgumentsActAsAMap(t *testing.T) {
	names := []string{"a", "b", "kube-api-qps", "enable-hostpath-provisioner"}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0)) // repeatable on purpose
		want := values{controllerFlag + "kube-api-qps": "200", controllerFlag + "enable-hostpath-provisioner": "true"}
		var patches []string
		for range random.IntN(6) {
			name, text := names[random.IntN(len(names))], awkwardText(random)
			var value patch.Value = text
			if random.IntN(4) == 0 {
				value, text = nil, ""
			}
			forms := patch.List{patch.Object{name: value}, patch.List{patch.Object{"name": name, "value": value}}}
			encoded, err := json.Marshal(forms[random.IntN(2)])
			if err != nil {
				t.Fatal(err)
			}
			patches = append(patches, fmt.Sprintf("%scontrollerManager: {extraArgs: %s}", cluster, encoded))
			want[controllerFlag+name] = text
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			in := bootstrap(eras[seed%3])
			in.Cluster.KubeadmConfigPatches = patches
			out := mustRender(t, in)
			expect(t, out, want)
			if again := mustRender(t, in); !bytes.Equal(out.Config, again.Config) {
				t.Error("a second render differs")
			}
		})
	}
}

func FuzzPatches(f *testing.F) {
	f.Add(cluster+"apiServer: {extraArgs: {a: b}, certSANs: [c]}", "[{op: add, path: /apiServer/certSANs/-, value: d}]", uint8(1))
	f.Add(clusterV4+"etcd: {local: {extraArgs: [{name: a, value: b}]}}", "[{op: move, from: /etcd, path: /dns}]", uint8(2))
	f.Add(initial+"nodeRegistration: {taints: [{key: a}]}\nskipPhases: [a]", "[{op: remove, path: /nodeRegistration}]", uint8(3))
	f.Add(join+"discovery: {timeout: 1s}", "[{op: test, path: /nodeRegistration/kubeletExtraArgs/0, value: null}]", uint8(7))
	f.Add(kubelet+"a: &a [1]\nclusterDNS: *a\n---\n"+kubelet+"maxPodz: 1", `[{op: replace, path: "", value: {}}]`, uint8(9))
	f.Add(cluster+"a: [null, [null], {b: null}]\napiServer: {certSANs: [null], extraVolumes: [null]}\ndns: {a: [null]}", "", uint8(1))
	f.Fuzz(func(t *testing.T, merge, operations string, choice uint8) {
		in, kind := bootstrap(eras[choice%3]), kinds[int(choice/3)%len(kinds)]
		variants["dual"](&in)
		count := len(kinds) - 1
		if kind == joinKind {
			in, count = asWorker(in), 1
		}
		in.Cluster.KubeadmConfigPatches, in.Cluster.KubeadmConfigPatchesJSON6902 = []string{merge}, jsonPatch("", kind, operations)
		out, err := Render(in)
		if err != nil {
			if !errors.Is(err, failure.ErrInvalid) {
				t.Fatal(err)
			}
			return
		}
		if got := len(parse(t, out)); got != count {
			t.Errorf("got %d documents, want %d:\n%s", got, count, out.Config)
		}
	})
}
