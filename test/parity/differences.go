// Package parity compares a cluster that stock kind has made with one that kjoin has made as kind.
package parity

import (
	"fmt"
	"strings"
)

// difference is one way in which the clusters may differ. Its texts are Markdown.
type difference struct {
	what, kind, kjoin, reason string
	// always has the patterns of the facts that differ, and each must match one. Whether those
	// in sometimes do depends on the host or the image. See observe.Explain.
	always, sometimes []string
}

const (
	kubeadmConfig = "api/ConfigMap/kube-system/kubeadm-config/data/ClusterConfiguration/"
	coreDNS       = "api/Deployment/kube-system/coredns/spec/template/"
	provisioner   = "api/Deployment/local-path-storage/local-path-provisioner/spec/template/spec/"
	containerd    = "node/*/containerd/"
)

var differences = []difference{{
	what:   "Pod network",
	kind:   "the DaemonSet `kindnet`",
	kjoin:  "a CNI file and routes, written at boot. Remove any wait for `kindnet`",
	reason: "A node is Ready at its first heartbeat",
	always: []string{
		"api/{ClusterRole,ClusterRoleBinding}/kindnet",
		"api/{DaemonSet,ServiceAccount,Pod,ControllerRevision}/kube-system/kindnet*",
		"node/*/cni/{cniVersion,plugins/ptp/ipMasq,plugins/ptp/ipam/dataDir}",
	},
}, {
	what: "`Node.spec.podCIDR`",
	kind: "set by the controller manager",
	kjoin: "set by kjoin, unless `disableDefaultCNI` is set. A machine that you join by hand gets no pod " +
		"network; use `add node`",
	reason: "Each node has its routes to the others before they exist",
	always: []string{
		kubeadmConfig + "controllerManager/extraArgs/allocate-node-cidrs",
		"api/Pod/*/command/--allocate-node-cidrs",
	},
}, {
	what: "A Node that is deleted and registers again",
	kind: "loses its role and its taint",
	kjoin: "[gets them back](lifecycle.md#deleted-nodes); the annotation `kjoin.io/registered` marks a Node " +
		"that has them",
	reason: "It needs its own pod range back anyway",
	always: []string{"deleted/control-plane/lost/*", "api/Node/*/metadata/annotations/kjoin.io/registered"},
}, {
	what: "[NetworkPolicy](networking.md#networkpolicy)",
	kind: "evaluated in `kindnet`; traffic passes while that is down",
	kjoin: "the same evaluator, as a service of each node with the account `kjoin-network-policy`; new " +
		"connections are dropped while it is down",
	reason: "It costs nothing until the first policy",
	always: []string{"api/*/kjoin{:,-}network-policy*"},
}, {
	what:   "The API's name in the nodes' kubeconfigs and in kubeadm's config",
	kind:   "`NAME-control-plane`, or the load balancer's",
	kjoin:  "`NAME-api`, which every running control plane answers to. kind's names work too",
	reason: "Control planes can come and go",
	always: []string{
		"{api/ConfigMap,node}/*/cluster/server",
		kubeadmConfig + "controlPlaneEndpoint",
		"{" + kubeadmConfig +
			"apiServer/certSANs,node/*/apiserver.crt/names}/{::1,NAME-api,NAME-external-load-balancer}",
	},
}, {
	what:   "The token `abcdef.0123456789abcdef`",
	kind:   "valid for 24 hours",
	kjoin:  "revoked once the nodes have joined. `kubeadm token create` makes another",
	reason: "Everyone knows it",
	always: []string{"api/Secret/kube-system/bootstrap-token-abcdef", "api/ConfigMap/*/jws-kubeconfig-abcdef"},
}, {
	what:   "A kubelet's first client certificate",
	kind:   "comes from a CertificateSigningRequest",
	kjoin:  "is issued by kjoin. Later ones come from requests",
	reason: "Nodes join before the controller manager runs",
	always: []string{"api/CertificateSigningRequest/csr-*"},
}, {
	what: "Keys that only Kubernetes' own programs read: the API server's, the front proxy's, etcd's own, " +
		"and those in the components' kubeconfigs",
	kind: "RSA",
	kjoin: "ECDSA on the first control plane. The CA, the administrators, service accounts, and etcd's " +
		"`healthcheck-client` have RSA keys",
	reason: "RSA keys are slow to make",
	always: []string{
		"node/control-plane/key/*/{apiserver,front-proxy-ca,front-proxy-client,etcd/ca,etcd/server,etcd/peer}.key",
		"node/control-plane/certificate/*/{apiserver,front-proxy-ca,front-proxy-client,etcd/ca,etcd/server,etcd/peer}.crt/key",
		"node/control-plane/key/*/apiserver-{etcd,kubelet}-client.key",
		"node/control-plane/certificate/*/apiserver-{etcd,kubelet}-client.crt/key",
		"node/control-plane/kubeconfig/*/{controller-manager,scheduler}.conf/certificate/key",
	},
	// kind's has an ECDSA key too once it has been rotated.
	sometimes: []string{"node/control-plane/*/kubelet-client-current.pem/key"},
}, {
	what:   "Self-signed serving certificates of the kubelet, the controller manager and the scheduler",
	kind:   "RSA, made by each program",
	kjoin:  "ECDSA, made by kjoin, and passed to the last two by `--tls-cert-file`",
	reason: "Each program would first make two RSA keys. These keys never leave the node",
	always: []string{
		"node/*/kubelet.crt/{chain,issuer,key,subject,usages}",
		"{" + kubeadmConfig + ",api/Pod/}*{tls-cert-file,tls-private-key-file,/serving-certificate}",
	},
}, {
	what: "CoreDNS's Deployment",
	kind: "kubeadm's",
	kjoin: "starts from an [outer Corefile](configuration.md#the-host-and-the-corefile) that imports " +
		"kubeadm's; a readiness period of 1 s",
	reason: "Pods resolve `host.docker.internal`, and DNS is ready sooner",
	always: []string{
		"api/ConfigMap/kube-system/kjoin-coredns",
		coreDNS + "*/args/*/Corefile",
		coreDNS + "*/{host-addresses,outer-corefile}",
		coreDNS + "*/readinessProbe/{periodSeconds,failureThreshold}",
	},
}, {
	what:   "kube-proxy's node affinity",
	kind:   "none",
	kjoin:  "no node with the label `kjoin.io/simulated`",
	reason: "It would have a pod on each [simulated node](simulated-nodes.md)",
	always: []string{"api/{DaemonSet,ControllerRevision}/kube-system/kube-proxy*/affinity*"},
}, {
	what: "Rates and time limits",
	kind: "the defaults",
	kjoin: "[higher rates](patches.md#defaults-that-differ-from-kinds) for the controller manager and " +
		"kube-proxy; HTTP/2 pings; start-up probes that follow `--wait`",
	reason: "New objects take effect sooner, and a dead control plane is dropped in seconds",
	always: []string{
		"{" + kubeadmConfig + ",api/Pod/}*kube-api-{qps,burst}",
		"api/ConfigMap/kube-system/kube-proxy/*/iptables/minSyncPeriod",
		"api/DaemonSet/kube-system/kube-proxy/*/env/HTTP2_*",
		"api/Pod/*/startupProbe/failureThreshold",
	},
}, {
	what:   "The Role `kjoin:add-on-config`",
	kind:   "absent",
	kjoin:  "lets nodes read four ConfigMaps of `kube-system`",
	reason: "A kubelet that asks too early would back off",
	always: []string{"api/{Role,RoleBinding}/kube-system/kjoin:add-on-config"},
}, {
	what:   "The storage provisioner's rules, tolerations and scripts",
	kind:   "from the image's manifest",
	kjoin:  "from kjoin's, under the same names",
	reason: "One manifest serves every image, and shared storage",
	always: []string{
		"api/{ClusterRole,Role/local-path-storage}/local-path-provisioner-role/rules/*",
		"api/ConfigMap/local-path-storage/local-path-config/data/{setup,teardown,helperPod.yaml/*}",
		provisioner + "tolerations/node-role.kubernetes.io/master",
	},
}, {
	what: "containerd's config",
	kind: "the image's",
	kjoin: "keeps layers' blobs, reads `certs.d`, pulls without the transfer service, samples CPU use every " +
		"10 s, and loads no unused snapshotter",
	reason: "Images can be copied between nodes, and an idle node uses less CPU",
	always: []string{containerd + "{disabled,required}_plugins/*", containerd + "*/discard_unpacked_layers"},
	sometimes: []string{
		containerd + "*/{registry/config_path,use_local_image_pull,stats_collect_period,restrict_oom_score_adj}",
		containerd + "plugins/io.containerd.snapshotter.v1.*",
	},
}, {
	what: "The node image's own container images",
	kind: "are copied into each node; `crictl rmi --prune` may remove the storage helper's",
	kjoin: "are [shared](images.md#what-is-cached), through an overlay on containerd's content folder, and " +
		"outlive a prune",
	reason:    "No node unpacks anything",
	always:    []string{"node/*/file/var/lib/containerd/*.content-work"},
	sometimes: []string{"pruned/local-path-helper"},
}, {
	what: "The node's start-up",
	kind: "the image's entrypoint and units; strict `rp_filter`; `/tmp` and `/run` are `noexec`",
	kjoin: "kjoin's, with `KJOIN_*` variables; the host's `rp_filter`. Move changes to the image's start-up " +
		"into patches or hooks",
	reason: "Any node image boots alike and sooner, at a fixed address",
	always: []string{
		"node/*/unit/{kjoin-*,systemd-*,kubelet enabled,containerd enabled}",
		"node/*/variable/KJOIN_*",
		"node/*/mount/{run,tmp}",
		"node/*/file/{kind/old-ipv*,var/log/journal,etc/machine-id}",
	},
	sometimes: []string{
		"node/*/unit/{ldconfig,kmod-static-nodes,undo-mount-hacks}.service",
		"node/*/mount/sys/fs/cgroup",
		"{node/*,pod}/sysctl/*.{rp_filter,disable_ipv6}",
	},
}, {
	what:      "A node's system UUID",
	kind:      "a random one, which pods see too",
	kjoin:     "its machine ID. `/sys/class/dmi` is empty in a node, and the host's in a pod",
	reason:    "No hook has to run for each container",
	always:    []string{"{node/*/file/kind,pod/root}/product_*"},
	sometimes: []string{"{node/*/file,pod/mount}/sys/*/dmi/*"},
}}

// table returns the differences as docs/kind.md shows them.
func table() string {
	var text strings.Builder
	text.WriteString("| | kind | kjoin | Reason |\n|---|---|---|---|\n")
	for _, d := range differences {
		fmt.Fprintf(&text, "| %s | %s | %s | %s |\n", d.what, d.kind, d.kjoin, d.reason)
	}
	return text.String()
}
