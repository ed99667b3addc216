package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const corpus = "testdata/kind"

// corpusFiles returns the corpus, and any further configs in the folder that KJOIN_TEST_KIND_CONFIGS names.
func corpusFiles(t *testing.T) (files []string) {
	t.Helper()
	for _, folder := range []string{corpus, os.Getenv("KJOIN_TEST_KIND_CONFIGS")} {
		if folder == "" {
			continue
		}
		found, _ := filepath.Glob(filepath.Join(folder, "*.yaml"))
		if len(found) == 0 {
			t.Fatalf("%s has no *.yaml files", folder)
		}
		files = append(files, found...)
	}
	return files
}

func mustReadFile(t *testing.T, name string) *Cluster {
	t.Helper()
	c, err := ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func resolveCorpusFile(t *testing.T, name string) *Cluster {
	t.Helper()
	resolved, _ := mustResolve(t, mustReadFile(t, filepath.Join(corpus, name)))
	return resolved
}

func TestCorpusResolves(t *testing.T) {
	for _, name := range corpusFiles(t) {
		t.Run(filepath.Base(name), func(t *testing.T) {
			c := mustReadFile(t, name)
			resolved, _ := mustResolve(t, c)
			equal(t, "nodes", max(len(c.Nodes), 1), len(resolved.Nodes))
			equal(t, "redacted, with no secrets in it", resolved, resolved.Redacted())
		})
	}
}

func TestCorpusNetworking(t *testing.T) {
	for name, want := range map[string]Networking{
		"no-nodes.yaml": {
			IPFamily: IPv4, APIServerAddress: "192.0.2.10", APIServerPort: 16443, KubeProxyMode: IPTablesProxy,
			PodSubnet: "172.28.0.0/15", ServiceSubnet: "10.120.0.0/20",
		},
		"dual-stack.yaml": {
			IPFamily: DualStack, APIServerAddress: "127.0.0.1", KubeProxyMode: IPTablesProxy, DisableDefaultCNI: true,
			PodSubnet: "fd12:3456:1::/56,10.120.0.0/16", ServiceSubnet: "fd12:3456:2::/112,10.121.0.0/16",
		},
		"ipv6.yaml": {
			IPFamily: IPv6, APIServerAddress: "0.0.0.0", KubeProxyMode: NoProxy, DisableDefaultCNI: true,
			PodSubnet: "fd00:10:244::/56", ServiceSubnet: "fd00:10:96::/112",
		},
	} {
		equal(t, name, want, resolveCorpusFile(t, name).Networking)
	}
}

func TestCorpusMounts(t *testing.T) {
	here, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	const image = "mirror.example.com/team/node:v1.33.1"
	pinned := "kindest/node:v1.33.1@sha256:" + strings.Repeat("0123456789abcdef", 4)
	equal(t, "nodes", []Node{
		{Role: ControlPlane, Image: image, ExtraMounts: []Mount{{
			HostPath: filepath.Join(here, "deploy", "pruner.yaml"), ReadOnly: true,
			ContainerPath: "/etc/kubernetes/manifests/pruner.yaml",
		}}},
		{Role: ControlPlane, Image: image, ExtraMounts: []Mount{{HostPath: here, ContainerPath: "/src"}}},
		{Role: ControlPlane, Image: image},
		{Role: Worker, Image: pinned, ExtraMounts: []Mount{
			{HostPath: "/srv/harvest/", ContainerPath: "/harvest", ReadOnly: true, Propagation: PropagationNone},
			{HostPath: "/run/scales-north", ContainerPath: "/run/scales", Propagation: PropagationHostToContainer},
		}},
	}, resolveCorpusFile(t, "ha-mounts.yaml").Nodes)
}

func TestCorpusPorts(t *testing.T) {
	equal(t, "nodes", []Node{
		{Role: ControlPlane, ExtraPortMappings: []PortMapping{
			{HostPort: 8443, ContainerPort: 443, Protocol: TCP, ListenAddress: "127.0.0.2"},
		}},
		{Role: Worker, ExtraPortMappings: []PortMapping{
			{HostPort: 30500, ContainerPort: 30500, Protocol: TCP, ListenAddress: "0.0.0.0"},
			{HostPort: 5353, ContainerPort: 30053, Protocol: UDP, ListenAddress: "0.0.0.0"},
		}},
	}, resolveCorpusFile(t, "ports.yaml").Nodes)
}

func TestCorpusLabels(t *testing.T) {
	nodes := resolveCorpusFile(t, "labels-taints.yaml").Nodes
	equal(t, "labels with nothing after them", 0, len(nodes[0].Labels))
	want := map[string]string{"cellar.node.kubernetes.io": "", "chilled": "true", "example.com/row": "7"}
	equal(t, "labels", want, nodes[1].Labels)
}
