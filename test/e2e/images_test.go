//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/alessio/shellescape"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	embedded "github.com/kjoin/kjoin/images/node"
	"github.com/kjoin/kjoin/test/internal/harness"
)

const contentFolder = "/var/lib/containerd/io.containerd.content.v1.content"

// checkContentFolder mounts the blobs as an image-sharing DaemonSet does, and the layers as a scanner does.
func checkContentFolder(t *testing.T, c *harness.Cluster) {
	digests := c.OnNode(t, "worker", "ctr -n k8s.io content ls --quiet | cut -d : -f 2")
	layers := c.OnNode(t, "worker", `ctr -n k8s.io snapshots mounts /mnt "$(crictl ps -q --name kube-proxy)" |
		grep -oP 'lowerdir=\K[^,]+' | tr : ' '`)
	script := fmt.Sprintf(`for blob in %s; do [ -s /blobs/$blob ] || echo "cannot read $blob"; done
		for layer in %s; do [ -d /host$layer/usr ] || echo "cannot read $layer"; done
		echo checked`, strings.Join(strings.Fields(digests), " "), layers)
	harness.Equal(t, "what the pod says", c.Run(t, harness.Pod{Node: "worker", Shell: script, Edit: func(pod *corev1.Pod) {
		mountFromNode(pod, contentFolder+"/blobs/sha256", "/blobs")
		mountFromNode(pod, "/var/lib/containerd", "/host/var/lib/containerd")
	}}), "checked")
	harness.Equal(t, "the base's blobs that the node has copied", c.OnNode(t, "worker",
		"unshare --mount sh -ec 'umount "+contentFolder+"; find "+contentFolder+" -size +20M'"), "")
}

func mountFromNode(pod *corev1.Pod, from, to string) {
	name := fmt.Sprint("host", len(pod.Spec.Volumes))
	source := corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: from}}
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	main := &pod.Spec.Containers[0]
	main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: to, ReadOnly: true})
}

// checkEtcdPrograms follows the usual recipe for a backup.
func checkEtcdPrograms(t *testing.T, c *harness.Cluster) {
	if harness.ByDistribution("kubeadm", "") == "" {
		t.Skip("etcd runs in no pod")
	}
	harness.Contains(t, c.OnNode(t, "control-plane", `pki=/etc/kubernetes/pki/etcd etcd=$(crictl ps -q --name etcd)
		crictl exec $etcd etcdctl --cacert $pki/ca.crt --cert $pki/server.crt --key $pki/server.key \
			snapshot save /tmp/backup.db >/dev/null
		crictl exec $etcd etcdutl snapshot status /tmp/backup.db --write-out json`), `"totalKey"`)
}

// checkTransferOfAnIndex passes on an image as an upgrade does. Like CoreDNS in a published base, it lists
// a second platform that the processor could run, and lacks that one's manifest.
func checkTransferOfAnIndex(t *testing.T, c *harness.Cluster) {
	transfer, err := embedded.Files.ReadFile("scripts/transfer")
	harness.Check(t, err)
	const script = `export CONTAINERD_NAMESPACE=k8s.io; name=kjoin.invalid/indexed:v1
		cd "$(mktemp -d)"; mkdir -p blobs/sha256; echo '{"imageLayoutVersion": "1.0.0"}' >oci-layout
		read -r _ type digest _ < <(ctr images ls | grep /pause:)
		own=$(dpkg --print-architecture) other='{"os": "linux", "architecture": "386"}'
		[[ $own == amd64 ]] || other='{"os": "linux", "architecture": "arm", "variant": "v7"}'
		jq -n --arg type $type --arg digest $digest --argjson size "$(ctr content get $digest | wc -c)" --arg own $own \
			--argjson other "$other" '{schemaVersion: 2, manifests: [
			{mediaType: $type, $digest, $size, platform: {os: "linux", architecture: $own}},
			{mediaType: $type, digest: ("sha256:" + "1" * 64), $size, platform: $other}]}' >index
		read -r sum _ < <(sha256sum index); cp index blobs/sha256/$sum
		jq -n --arg sum $sum --argjson size "$(wc -c <index)" --arg name $name '{schemaVersion: 2, manifests: [{
			mediaType: "application/vnd.oci.image.index.v1+json", digest: ("sha256:" + $sum), $size,
			annotations: {"io.containerd.image.name": $name}}]}' >index.json
		tar -c oci-layout index.json blobs | ctr images import --local --platform linux/$own - >/dev/null
		transfer send-images /indexed: >archive
		ctr images rm $name >/dev/null
		transfer receive-images /indexed: <archive
		ctr images ls name==$name
		ctr images rm $name >/dev/null`
	function := "transfer() { bash -c " + shellescape.Quote(string(transfer)) + ` transfer "$@"; }` + "\n"
	harness.Contains(t, c.OnNode(t, "worker", function+script), "image.index", "pinned=pinned")
}

// checkCleanedNode takes from a node what people take to free space or to reset its network.
func checkCleanedNode(t *testing.T, c *harness.Cluster) {
	const node = "worker"
	const routes = `ip route | grep via | grep -v default`
	const masquerade = `iptables -t nat -S POSTROUTING | grep MASQUERADE | grep -v -- '-m '`
	const pinned = `crictl images --output json | jq -c '[.images[] | select(.pinned) | .repoTags[]] | sort'`
	state := func() string { return c.OnNode(t, node, "set +e; "+routes+"; "+masquerade+"; "+pinned) }
	before := state()
	c.OnNode(t, node, "crictl rmi --prune")
	harness.Contains(t, c.OnNode(t, node, "crictl images"), "local-path-helper", "local-path-provisioner", "coredns")
	harness.Equal(t, "the node after a prune", state(), before)

	c.OnNode(t, node, "crictl rmi --all")
	c.OnNode(t, node, routes+" | sed 's/^/route delete /' | ip -batch -")
	c.OnNode(t, node, masquerade+" | sed s/-A/-D/ | xargs -L 1 iptables -t nat")
	harness.Eventually(t, harness.Patience/4, func() error {
		if diff := cmp.Diff(before, state()); diff != "" {
			return errors.New(diff)
		}
		return nil
	})
	c.Kjoin(t, "load", "docker-image", harness.ProbeImage(t))
	newWitness(t, c, node)
	c.AssertDNS(t, node)
}
