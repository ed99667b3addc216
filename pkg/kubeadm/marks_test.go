package kubeadm

import (
	"bytes"
	"fmt"
	"testing"
)

func TestMarks(t *testing.T) {
	patched := func(text string) Input {
		in := bootstrap("v1.34.3")
		in.Cluster.KubeadmConfigPatches = []string{"kind: InitConfiguration\n" + text}
		return in
	}
	for name, test := range map[string]struct {
		in                          Input
		labels, annotations, taints int
	}{
		"a control plane":    {bootstrap("v1.34.3"), 2, 0, 1},
		"an older worker":    {asWorker(bootstrap("v1.33.4")), 0, 1, 0},
		"no taints":          {patched("nodeRegistration: {taints: []}"), 2, 0, 0},
		"a skipped phase":    {patched("skipPhases: [mark-control-plane]"), 0, 0, 0},
		"the user's own two": {patched("nodeRegistration: {taints: [{key: a, effect: NoSchedule}, {key: b, effect: NoSchedule}]}"), 2, 0, 2},
	} {
		got := mustRender(t, test.in).Marks
		if fmt.Sprint(len(got.Labels), len(got.Annotations), len(got.Taints)) != fmt.Sprint(test.labels,
			test.annotations, test.taints) {
			t.Errorf("%s has %+v", name, got)
		}
	}
}

func TestOnlyTheDraftHasECDSAKeys(t *testing.T) {
	for version, setting := range map[string]string{"v1.30.0": "PublicKeysECDSA: true",
		"v1.34.3": "encryptionAlgorithm: ECDSA-P256"} {
		in := bootstrap(version)
		if out := mustRender(t, in); bytes.Contains(out.Config, []byte("ECDSA")) ||
			!bytes.Contains(out.DraftConfig, []byte(setting)) {
			t.Errorf("%s has the documents:\n%s\nand the draft:\n%s", version, out.Config, out.DraftConfig)
		}
		in.Cluster.KubeadmConfigPatches = []string{"kind: ClusterConfiguration\nfeatureGates: {PublicKeysECDSA: true}"}
		if mustRender(t, in).DraftConfig != nil {
			t.Errorf("%s has a draft, though the user has chosen the keys", version)
		}
	}
}
