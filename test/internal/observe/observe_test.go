package observe

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/util/cert"

	"github.com/kjoin/kjoin/test/internal/harness"
)

func factsOf(t *testing.T, aliases map[string]string, sections ...Section) Facts {
	t.Helper()
	facts, err := Observation{aliases, sections}.Facts()
	harness.Check(t, err)
	return facts
}

func TestFormats(t *testing.T) {
	got := factsOf(t, map[string]string{"demo": "NAME", "192.0.2.1": "<gateway>"},
		Section{"file", Table, "/etc/demo/\td 755\nnoise\n"},
		Section{"flag", Set, "--dns=192.0.2.1,192.0.2.10\n--debug\n"},
		Section{"config", YAML, "{server: 'https://127.0.0.1:34567', ports: [{name: web, port: 80}, {port: 81}]}"},
		Section{"runtime", TOML, "[plugins]\nlist = ['a']"},
	)
	harness.Equal(t, "the facts", got, Facts{
		"file/etc/NAME": "d 755", "flag/--dns": "<gateway>,192.0.2.10", "flag/--debug": Present,
		"config": Present, "config/server": "https://127.0.0.1:PORT",
		"config/ports/web": Present, "config/ports/web/name": "web", "config/ports/web/port": "80",
		"config/ports/1": Present, "config/ports/1/port": "81",
		"runtime": Present, "runtime/plugins": Present, "runtime/plugins/list/a": Present,
	})
}

func TestObjectsDifferOnlyInWhatLasts(t *testing.T) {
	objects := func(random, mode string) Facts {
		return factsOf(t, nil, Section{"api", Objects, `{"items": [
			{"kind": "Pod", "metadata": {"namespace": "ns", "name": "app-` + random + `", "generateName": "app-"}},
			{"kind": "Node", "metadata": {"name": "n", "uid": "` + random + `"}, "status": {"images": ["` + random + `"]}},
			{"kind": "ConfigMap", "metadata": {"namespace": "ns", "name": "proxy"},
				"data": {"ca": "-----BEGIN CERTIFICATE-----` + random + `", "config": "mode: ` + mode + `"}}]}`})
	}
	harness.Equal(t, "the differences", Compare(objects("abc", "ipvs"), objects("xyz", "nftables")),
		[]Difference{{"api/ConfigMap/ns/proxy/data/config/mode", "ipvs", "nftables"}})
}

func TestCertificatesDifferOnlyInWhatLasts(t *testing.T) {
	certificate := func(names ...string) Facts {
		chain, _, err := cert.GenerateSelfSignedCertKey("host", nil, names)
		harness.Check(t, err)
		return factsOf(t, nil, Section{"serving", Certificate, string(chain)})
	}
	first := certificate()
	harness.Equal(t, "the key", first["serving/key"], "RSA-2048")
	harness.Equal(t, "the differences", Compare(first, certificate("other")),
		[]Difference{{"serving/names/other", Absent, Present}})
}

func TestAKubeconfigIsKeptWithoutItsKey(t *testing.T) {
	var o Observer
	o.Add("client", Kubeconfig, "users:\n- user:\n    client-key-data: c2VjcmV0\n  name: admin\n")
	harness.Equal(t, "the text", o.Sections[0].Text, "users:\n- user:\n  name: admin\n")
}

func TestWhatOneSideLacksIsOneDifference(t *testing.T) {
	got := Compare(Facts{"a": Present, "a-b": "1", "a/part": "1", "c": "1"}, Facts{"a-b": "2", "c": "1"})
	if diff := cmp.Diff([]Difference{{"a", Present, Absent}, {"a-b", "1", "2"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestExplain(t *testing.T) {
	differences := []Difference{{Key: "node/worker/mount/run"}, {Key: "node/worker/mount/runs"}, {Key: "a.b"},
		{Key: "axb"}}
	unlisted, unused := Explain(differences, []string{"node/*/mount/{tmp,run}", "a.b", "pod/*"})
	harness.Equal(t, "the unlisted differences", unlisted, []Difference{differences[1], differences[3]})
	harness.Equal(t, "the unused patterns", unused, []string{"pod/*"})
}
