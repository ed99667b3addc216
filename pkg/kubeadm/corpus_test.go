package kubeadm

import (
	"bytes"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/pelletier/go-toml/v2"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/containerd"
	"github.com/kjoin/kjoin/pkg/internal/patch"
)

const corpus = "../config/testdata/kind"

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

func resolveFile(t *testing.T, file string) *config.Cluster {
	t.Helper()
	read, err := config.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	resolved, _, err := read.Resolve()
	if err != nil {
		t.Fatal(err)
	}
	return resolved
}

func TestCorpusRenders(t *testing.T) {
	for _, file := range corpusFiles(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			resolved := resolveFile(t, file)
			for _, version := range eras {
				renderNodes(t, resolved, version)
			}
			compareReleases(t, resolved)
			if out, err := containerd.Render(containerd.Input{Cluster: resolved}); err != nil || len(out.Warnings) > 0 {
				t.Error(err, out.Warnings)
			}
		})
	}
}

func TestCorpusDocuments(t *testing.T) {
	const initFlag, joinFlag = "Init.nodeRegistration.kubeletExtraArgs.", "Join.nodeRegistration.kubeletExtraArgs."
	// Each file has values for its first nodes.
	for file, nodes := range map[string][]values{
		"no-nodes.yaml": {{
			"Cluster.clusterName":              "orchard",
			"Cluster.networking.podSubnet":     "172.28.0.0/15",
			"Cluster.networking.serviceSubnet": "10.120.0.0/20",
		}},
		"dual-stack.yaml": {{
			"Cluster.networking.podSubnet":     "fd12:3456:1::/56,10.120.0.0/16",
			"Cluster.networking.serviceSubnet": "fd12:3456:2::/112,10.121.0.0/16",
		}},
		"ipv6.yaml": {{"Cluster.networking.serviceSubnet": "fd00:10:96::/112", "KubeProxy": ""}},
		"ha-mounts.yaml": {
			{"Init.localAPIEndpoint.bindPort": "6443"},
			{"Join.controlPlane.localAPIEndpoint.bindPort": "6443"},
			{"Join.controlPlane.localAPIEndpoint.bindPort": "6443"},
			{"Join.kind": "JoinConfiguration", "Join.controlPlane": ""},
		},
		"labels-taints.yaml": {
			{initFlag + "node-labels": "gate=north"},
			{
				joinFlag + "node-labels":       "cellar.node.kubernetes.io=,chilled=true,example.com/row=7",
				"Join.nodeRegistration.taints": `[{"effect":"NoSchedule","key":"example.com/cellar"}]`,
			},
			{
				joinFlag + "node-labels":          "crop=pears",
				joinFlag + "register-with-taints": "example.com/ripe=no:NoExecute",
			},
		},
		"gates.yaml": {{
			"Cluster.scheduler.extraArgs.feature-gates":  "MutatingAdmissionPolicy=true,UserNamespacesSupport=false",
			"Kubelet.featureGates.UserNamespacesSupport": "false",
			"Cluster.apiServer.extraArgs.runtime-config": "admissionregistration.k8s.io/v1beta1/" +
				"mutatingadmissionpolicies=true,storagemigration.k8s.io/v1alpha1=false",
		}},
		"node-patches.yaml": {
			{
				"Cluster.apiServer.extraArgs.audit-policy-file": "/etc/rules/audit.yaml",
				"Cluster.apiServer.extraArgs.request-timeout":   "90s",
				"Cluster.apiServer.extraArgs.oidc-issuer-url":   "https://login.example.com:8443/realm",
				"Cluster.apiServer.extraArgs.runtime-config":    "batch/v1=true",
				"Cluster.apiServer.extraArgs.feature-gates":     "WatchList=false",
				"Cluster.scheduler.extraArgs.feature-gates":     "WatchList=true",
				"Cluster.scheduler.extraArgs.vmodule":           "queue=3,binder=4",
				"Cluster.apiServer.extraVolumes": `[{"hostPath":"/opt/rules","mountPath":"/etc/rules",` +
					`"name":"rules","pathType":"DirectoryOrCreate","readOnly":true}]`,
				initFlag + "v": "3",
			},
			{joinFlag + "v": "4"},
		},
		"cluster-patches.yaml": {
			{
				"Cluster.etcd.local.extraArgs.listen-metrics-urls": "http://0.0.0.0:12381",
				"Cluster.controllerManager.extraArgs.bind-address": "0.0.0.0",
				"KubeProxy.metricsBindAddress":                     "0.0.0.0:11249",
				"Kubelet.evictionHard": `{"imagefs.available":"0%","memory.available":"3%",` +
					`"nodefs.available":"0%","nodefs.inodesFree":"0%"}`,
				initFlag + "image-gc-low-threshold": "50",
			},
			{joinFlag + "image-gc-low-threshold": "40"},
		},
		"versioned-patches.yaml": {{
			"Cluster.apiServer.certSANs":            `["localhost","127.0.0.1","orchard.example.com"]`,
			"Cluster.apiServer.extraArgs.event-ttl": "",
		}},
	} {
		for _, version := range eras {
			t.Run(file+"/"+version, func(t *testing.T) {
				outputs := renderNodes(t, resolveFile(t, filepath.Join(corpus, file)), version)
				for i, want := range nodes {
					expect(t, outputs[i], want)
				}
			})
		}
	}
}

func TestCorpusWarnsOfARetiredVersion(t *testing.T) {
	outputs := renderNodes(t, resolveFile(t, filepath.Join(corpus, "versioned-patches.yaml")), between)
	expectWarning(t, outputs[0], "it is for kubeadm.k8s.io/v1beta2")
}

func TestCorpusContainerd(t *testing.T) {
	out, err := containerd.Render(containerd.Input{Cluster: resolveFile(t, filepath.Join(corpus, "gates.yaml"))})
	if err != nil {
		t.Fatal(err)
	}
	var settings patch.Object
	if err := toml.Unmarshal(out.Config, &settings); err != nil {
		t.Fatal(err)
	}
	cri := patch.Get[patch.Object](settings, "plugins", "io.containerd.grpc.v1.cri")
	if !patch.Get[bool](cri, "enable_cdi") || patch.Get[int64](cri, "max_container_log_line_size") != 4321 ||
		patch.Get[string](cri, "registry", "config_path") != "/etc/containerd/certs.d" {
		t.Errorf("a patched setting is missing from:\n%s", out.Config)
	}
}

// compareReleases checks that a file gives the same documents on both defaults. A file that
// has a patch for each API version is no exception: its author means them to agree.
func compareReleases(t *testing.T, resolved *config.Cluster) {
	t.Helper()
	const older, newer = "v1.34.3", "v1.37.0"
	sorted := cmpopts.SortSlices(func(a, b patch.Value) bool { return argName(a) < argName(b) })
	before, after := renderNodes(t, resolved, older), renderNodes(t, resolved, newer)
	for i := range before {
		after[i].Config = bytes.ReplaceAll(after[i].Config, []byte(newer), []byte(older))
		if diff := cmp.Diff(parse(t, before[i]), parse(t, after[i]), sorted); diff != "" {
			t.Errorf("the documents of node %d (-%s +%s):\n%s", i, older, newer, diff)
		}
		if diff := cmp.Diff(before[i].Facts, after[i].Facts, cmpopts.EquateComparable(netip.Prefix{}, netip.Addr{})); diff != "" {
			t.Errorf("the facts of node %d (-%s +%s):\n%s", i, older, newer, diff)
		}
	}
}

func argName(item patch.Value) string {
	fields, _ := item.(patch.Object)
	return patch.Get[string](fields, "name")
}

func renderNodes(t *testing.T, resolved *config.Cluster, version string) (outputs []Output) {
	t.Helper()
	started := false
	for _, node := range resolved.Nodes {
		in := bootstrap(version)
		in.Cluster, in.Node, in.Bootstrap = resolved, node, !started && node.Role == config.ControlPlane
		started = started || in.Bootstrap
		out := mustRender(t, in)
		outputs = append(outputs, out)
		for _, warning := range out.Warnings {
			// Some files are for another version, but none has a wrong field.
			if !strings.Contains(warning, "has no effect: it is for") {
				t.Errorf("%s: %s", version, warning)
			}
		}
	}
	return outputs
}
