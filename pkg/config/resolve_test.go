package config

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestResolveDefaults(t *testing.T) {
	for _, test := range []struct {
		family, wantFamily          IPFamily
		api, listen, pods, services string
	}{
		{"", IPv4, "127.0.0.1", "0.0.0.0", "10.244.0.0/16", "10.96.0.0/16"},
		{IPv6, IPv6, "::1", "::", "fd00:10:244::/56", "fd00:10:96::/112"},
		{DualStack, DualStack, "127.0.0.1", "0.0.0.0", "10.244.0.0/16,fd00:10:244::/56", "10.96.0.0/16,fd00:10:96::/112"},
	} {
		got, warnings := mustResolve(t, &Cluster{
			APIVersion:    KindAPIVersion,
			Networking:    Networking{IPFamily: test.family, APIServerPort: -1, DNSSearch: new([]string)},
			Nodes:         []Node{{ExtraPortMappings: []PortMapping{{ContainerPort: 80, HostPort: -1}}}},
			LocalRegistry: &LocalRegistry{},
		})
		equal(t, "warnings", nil, warnings)
		equal(t, "cluster", &Cluster{
			Kind: Kind, APIVersion: APIVersion, Name: "kjoin", KubernetesVersion: DefaultKubernetesVersion,
			Networking: Networking{
				IPFamily: test.wantFamily, APIServerAddress: test.api, PodSubnet: test.pods, ServiceSubnet: test.services,
				KubeProxyMode: IPTablesProxy, DNSSearch: &[]string{},
			},
			Nodes:         []Node{{Role: ControlPlane, ExtraPortMappings: []PortMapping{{ContainerPort: 80, ListenAddress: test.listen, Protocol: TCP}}}},
			LocalRegistry: &LocalRegistry{ListenAddress: "127.0.0.1"},
		}, got)
	}
	got, _ := mustResolve(t, nil)
	equal(t, "nodes", []Node{{Role: ControlPlane}}, got.Nodes)
}

func TestResolveCanonicalForms(t *testing.T) {
	for written, want := range map[string]string{"1.27.0": "v1.27.0", "1.36": "v1.36", "v1.36.0-rc.1": "v1.36.0-rc.1"} {
		got, _ := mustResolve(t, &Cluster{KubernetesVersion: written})
		equal(t, written, want, got.KubernetesVersion)
	}
	for written, want := range map[string]string{
		"2g": "2Gi", "512m": "512Mi", "1.5GB": "1.5Gi", "4 GiB": "4Gi", "2gi": "2Gi", "2G": "2G", "1e9": "1e9", "8388608b": "8388608",
	} {
		got, _ := mustResolve(t, &Cluster{Nodes: []Node{{Resources: Resources{CPUs: "500m", Memory: written}}}})
		equal(t, written, Resources{"500m", want}, got.Nodes[0].Resources)
	}
	got, _ := mustResolve(t, &Cluster{Networking: Networking{IPFamily: DualStack, PodSubnet: "FD00:0:1::/56, 10.1.2.3/16"}})
	equal(t, "podSubnet", "fd00:0:1::/56,10.1.0.0/16", got.Networking.PodSubnet)
}

func TestResolveHostPaths(t *testing.T) {
	home, work := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Chdir(work)
	writeFile(t, filepath.Join(home, "a"), "")
	var mounts []Mount
	for i, name := range []string{"~", "~/a", ".", "gone", "./gone"} {
		mounts = append(mounts, Mount{HostPath: name, ContainerPath: "/" + strconv.Itoa(i)})
	}
	got, warnings := mustResolve(t, &Cluster{Nodes: []Node{{ExtraMounts: mounts}}})
	gone := filepath.Join(work, "gone")
	for i, want := range []string{home, filepath.Join(home, "a"), work, gone, gone} {
		equal(t, mounts[i].HostPath, want, got.Nodes[0].ExtraMounts[i].HostPath)
	}
	equal(t, "warnings", []string{"nodes[0].extraMounts[3].hostPath: " + strconv.Quote(gone) + " does not exist"}, warnings)
}

func TestResolveReadsCertificatesAndPasswords(t *testing.T) {
	certificate, key := newCertificate(t)
	t.Chdir(t.TempDir())
	t.Setenv("KJOIN_TEST_PASSWORD", "hunter2")
	writeFile(t, "ca.pem", "\ufeff"+strings.ReplaceAll(certificate+key, "\n", "\r\n"))
	writeFile(t, "key.pem", key)

	got, _ := mustResolve(t, &Cluster{
		CACertificates: []string{"ca.pem", certificate + certificate},
		Registries:     []Registry{{Host: "r", CA: "ca.pem", Username: "u", PasswordEnv: "KJOIN_TEST_PASSWORD"}},
	})
	equal(t, "CAs", []string{certificate, certificate + certificate}, got.CACertificates)
	equal(t, "registries", []Registry{{Host: "r", CA: certificate, Username: "u", Password: "hunter2"}}, got.Registries)

	_, _, err := (&Cluster{
		Nodes:          make([]Node, MaxNodes+1),
		CACertificates: []string{"gone.pem", "key.pem"},
		Registries:     []Registry{{Host: "r", Username: "u", PasswordEnv: "KJOIN_TEST_UNSET"}},
	}).Resolve()
	wantProblems(t, err,
		Problem{0, "nodes", "201 nodes"},
		Problem{0, "caCertificates[0]", "gone.pem"},
		Problem{0, "caCertificates[1]", "no PEM certificate"},
		Problem{0, "registries[0].passwordEnv", "KJOIN_TEST_UNSET is empty or not set"})
}

func TestResolveWarnings(t *testing.T) {
	_, warnings := mustResolve(t, &Cluster{
		Nodes:         []Node{{}, {}},
		Networking:    Networking{APIServerAddress: "0.0.0.0"},
		LocalRegistry: &LocalRegistry{ListenAddress: "192.0.2.1"},
	})
	equal(t, "warnings", []string{
		"2 control planes tolerate 0 failures, the same as 1",
		"the API server is published on 0.0.0.0, where other machines may reach it",
		"the local registry is published on 192.0.2.1, where other machines may push and pull without a password",
	}, warnings)
}

func TestNodeNames(t *testing.T) {
	c := Cluster{Name: "a", Nodes: []Node{{Role: Worker}, {}, {Role: Worker}, {Role: ControlPlane}}}
	equal(t, "names", []string{"a-worker", "a-control-plane", "a-worker2", "a-control-plane2"}, c.NodeNames())
}
