package config

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

func TestReadEveryField(t *testing.T) {
	got, err := ReadFile("testdata/full.yaml")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "cluster", &Cluster{
		Kind: Kind, APIVersion: APIVersion, Name: "demo", KubernetesVersion: "v1.32.3",
		FeatureGates:  map[string]bool{"ImageVolume": true},
		RuntimeConfig: map[string]string{"api/alpha": "false"},
		Networking: Networking{
			IPFamily: DualStack, APIServerAddress: "127.0.0.1", APIServerPort: 7443,
			PodSubnet: "10.10.0.0/16,fd00:10::/56", ServiceSubnet: "10.20.0.0/16,fd00:20::/112",
			DisableDefaultCNI: true, KubeProxyMode: NFTablesProxy, DNSSearch: &[]string{},
			Network: "lab", Subnet: "172.30.0.0/24", MTU: 1400,
		},
		Nodes: []Node{{
			Role: ControlPlane, Image: "kindest/node:v1.32.3",
			ExtraPortMappings:    []PortMapping{{ContainerPort: 53, HostPort: 5353, ListenAddress: "127.0.0.1", Protocol: UDP}},
			KubeadmConfigPatches: []string{"kind: KubeletConfiguration\nmaxPods: 50\n"},
		}, {
			Role: Worker, Labels: map[string]string{"tier": "web"}, Taints: []Taint{{"team", "ml", "NoSchedule"}},
			ExtraMounts: []Mount{{"/srv/data", "/data", true, true, PropagationHostToContainer}},
			Resources:   Resources{"1.5", "2Gi"}, GPUs: "all", Hooks: Hooks{PostKubeadm: []string{"touch /joined"}},
		}},
		KubeadmConfigPatchesJSON6902: []PatchJSON6902{{
			"kubeadm.k8s.io", "v1beta3", "ClusterConfiguration", `[{"op": "add", "path": "/apiServer/certSANs/-", "value": "lab"}]`,
		}},
		ContainerdConfigPatches:         []string{`debug.level = "info"`},
		ContainerdConfigPatchesJSON6902: []string{`[{"op": "remove", "path": "/debug"}]`},
		Hooks:                           Hooks{PreKubeadm: []string{"echo booted"}, PostSetup: []string{"echo ready"}},
		Registries: []Registry{{
			Host: "registry.example.com:5000", Mirrors: []string{"https://mirror.example.com"},
			Username: "ci", Password: "example", PlainHTTP: true,
		}},
		SimulatedNodes: []SimulatedNodes{{"gpu", 100, "64", "512Gi", 8, map[string]string{"zone": "a"}, []Taint{{"gpu", "", "NoSchedule"}}}},
		Connect:        []string{"east"},
		SharedStorage:  true,
		LocalRegistry:  &LocalRegistry{5001, "127.0.0.1"},
		Addons:         []string{"gateway"},
		Images:         []string{"app:dev"},
		Manifests:      []Manifest{{Path: "https://example.com/app.yaml", Name: "app", Namespace: "shop", After: []string{"db"}}},
		Charts: []Chart{{
			Name: "db", Chart: "postgres", Repo: "https://charts.example.com", Version: "1.2.3", Namespace: "shop",
			Values: []string{"/etc/values.yaml"}, After: []string{"gateway"},
		}},
	}, got)
}

func TestReadAppliesNoDefaultsAndOpensNothing(t *testing.T) {
	got := mustRead(t, ownHead+"caCertificates: [missing.pem]\nregistries: [{host: r, username: u, passwordEnv: KJOIN_TEST_UNSET}]")
	equal(t, "cluster", &Cluster{
		Kind: Kind, APIVersion: APIVersion, CACertificates: []string{"missing.pem"},
		Registries: []Registry{{Host: "r", Username: "u", PasswordEnv: "KJOIN_TEST_UNSET"}},
	}, got)
}

func TestReadSpellings(t *testing.T) {
	for _, test := range []struct{ written, clean string }{
		{"nodes: [{role: ControlPlane}, {role: Worker}]", "nodes: [{role: control-plane}, {role: worker}]"},
		{"networking: {ipFamily: IPv6, kubeProxyMode: None}", "networking: {ipFamily: ipv6, kubeProxyMode: none}"},
		{
			`nodes: [{extraPortMappings: [{containerPort: "80", hostPort: 8080.0, protocol: tcp}]}]`,
			"nodes: [{extraPortMappings: [{containerPort: 80, hostPort: 8080, protocol: TCP}]}]",
		},
		{`featureGates: {A: yes, B: Off, C: "true", D: }`, "featureGates: {A: true, B: false, C: true, D: false}"},
		{"nodes: [{labels: {a: true, b: , c: null, d: 1.10, 5: no}}]", `nodes: [{labels: {a: "true", b: "", c: "", d: "1.10", "5": "no"}}]`},
		{"nodes: [{resources: {cpus: 2, memory: 512m}, gpus: 1}]", `nodes: [{resources: {cpus: "2", memory: 512Mi}, gpus: "1"}]`},
		{"nodes:\n-\n- role: control-plane\n  labels:\nnetworking:\nlocalRegistry:", "nodes: [{role: control-plane}]"},
		{"nodes: [{}, &w {role: worker}, *w]", "nodes: [{}, {role: worker}, {role: worker}]"},
		{
			"nodes: [&a {image: a}, &b {image: b, gpus: all}, {role: worker, <<: [*a, *b]}, {<<: *b, image: c}]",
			"nodes: [{image: a}, {image: b, gpus: all}, {role: worker, image: a, gpus: all}, {image: c, gpus: all}]",
		},
	} {
		equal(t, test.written, mustRead(t, ownHead+test.clean), mustRead(t, ownHead+test.written))
	}
}

func toUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

// savedForms are the ways in which editors and shells save the same text.
func savedForms(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string]string{
		"CRLF":              crlf,
		"BOM":               "\ufeff" + text,
		"PowerShell":        toUTF16("\ufeff"+crlf, binary.LittleEndian),
		"UTF-16 big-endian": toUTF16("\ufeff"+text, binary.BigEndian),
		"markers":           "---\n# nothing\n---\n" + text + "\n---\n",
	}
}

func TestReadJSONEscapes(t *testing.T) {
	got := mustRead(t, "\t{\n\t\"kind\":\"Cluster\",\"apiVersion\":\"kjoin\\/v1alpha1\","+`"hooks":{"postSetup":["echo \ud83d\ude00 \\/ \u00e9"]}}`)
	equal(t, "hook", []string{`echo 😀 \/ é`}, got.Hooks.PostSetup)
}

func TestReadFileMissing(t *testing.T) {
	_, err := ReadFile(filepath.Join(t.TempDir(), "none.yaml"))
	if !errors.Is(err, failure.ErrInvalid) || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want ErrInvalid and ErrNotExist", err)
	}
}
