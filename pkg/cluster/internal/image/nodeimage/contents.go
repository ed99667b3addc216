package nodeimage

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

const searchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

const caBundle = "etc/ssl/certs/ca-certificates.crt"

// nodePrograms are the Kubernetes binaries that run on a node.
func nodePrograms() []string { return []string{"kubeadm", "kubelet", "kubectl"} }

// imagePrograms are those that run in pods.
func imagePrograms() []string {
	return []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"}
}

// containerImage is an image that a node holds: a Debian archive, then entries.
type containerImage struct {
	ref, system string
	entries     []entry
	entrypoint  []string
	// user is empty for root.
	user string
}

// nodeEntries lists what a base adds to Debian. It writes the container images
// into dir.
func (p parts) nodeEntries(ctx context.Context, version, architecture, dir string) ([]entry, error) {
	entries := []entry{{path: "/usr/local/sbin/runc", source: filepath.Join(p.runc, "runc")}}
	add := func(to, from string, programs ...string) {
		for _, program := range programs {
			entries = append(entries, entry{path: to + program, source: filepath.Join(from, program)})
		}
	}
	add("/usr/bin/", p.kubernetes, nodePrograms()...)
	add("/usr/local/bin/", p.servers, "containerd", "containerd-shim-runc-v2", "ctr")
	add("/usr/local/bin/", p.crictl, "crictl")
	// Go names the program after its folder in the module.
	entries = append(entries, entry{path: "/usr/local/bin/kube-network-policies", source: filepath.Join(p.policies, "cmd")})
	add("/opt/cni/bin/", p.servers, "host-local", "loopback", "portmap", "ptp")

	wanted, err := kubeadmOnHost(ctx, p.kubernetes, "config", "images", "list", "--kubernetes-version", version)
	if err != nil {
		return nil, err
	}
	images, err := p.images(strings.Fields(wanted))
	if err != nil {
		return nil, err
	}
	store := containerdRoot{dir: dir, architecture: architecture, programs: p.servers}
	stored, err := store.write(ctx, images)
	return append(entries, stored...), err
}

// images makes each image that kubeadm asks for, under the name that it asks for.
func (p parts) images(wanted []string) ([]containerImage, error) {
	program := func(file, path string) entry {
		return entry{path: path, source: filepath.Join(p.servers, file)}
	}
	bundle, err := fileIn(p.nodeSystem, caBundle)
	if err != nil {
		return nil, err
	}
	roots := entry{path: caBundle, data: bundle, plain: true}
	images := []containerImage{
		{ref: repository + "local-path-helper:v1", system: p.podSystem, entries: busyboxLinks()},
		{
			ref:     repository + "local-path-provisioner:v1",
			entries: []entry{program("local-path-provisioner", "/usr/local/bin/local-path-provisioner")},
		},
	}
	for _, ref := range wanted {
		component, _, _ := strings.Cut(ref[strings.LastIndex(ref, "/")+1:], ":")
		image := containerImage{ref: ref}
		kubernetes := entry{path: "/usr/local/bin/" + component, source: filepath.Join(p.kubernetes, component)}
		switch component {
		case "kube-apiserver", "kube-controller-manager", "kube-scheduler":
			// These may be linked dynamically.
			image.system, image.entries = p.podSystem, []entry{kubernetes}
		case "kube-proxy":
			image.system, image.entries = p.podSystem, append(iptablesLinks(), kubernetes)
		case "etcd":
			// Recipes for backups run etcdctl through sh, and write to /tmp.
			image.system, image.entries = p.podSystem, append(busyboxLinks(),
				program("server", "/usr/local/bin/etcd"),
				program("etcdctl", "/usr/local/bin/etcdctl"),
				program("etcdutl", "/usr/local/bin/etcdutl"))
		case "coredns":
			// A Corefile may forward over TLS.
			image.entries, image.entrypoint = []entry{program("coredns", "/coredns"), roots}, []string{"/coredns"}
		case "pause":
			if image, err = p.pauseImage(ref); err != nil {
				return nil, err
			}
		default:
			return nil, fmt.Errorf("kubeadm wants the image %s, which kjoin cannot build", ref)
		}
		images = append(images, image)
	}
	return images, nil
}

// pauseImage has the published image's user, which pods with runAsNonRoot rely on.
func (p parts) pauseImage(ref string) (containerImage, error) {
	catatonit, err := fileIn(p.podSystem, "usr/bin/catatonit")
	if err != nil {
		return containerImage{}, err
	}
	busybox, err := fileIn(p.podSystem, "usr/bin/busybox")
	if err != nil {
		return containerImage{}, err
	}
	return containerImage{ref: ref, entrypoint: []string{"/pause"}, user: "65535:65535", entries: []entry{
		{path: "/bin/pause", data: catatonit},
		{path: "/bin/busybox", data: busybox},
		{path: "/pause", data: nodefs.Embedded("packages/pause.sh")[0].Data},
	}}, nil
}

// applets are the programs that an image with a shell has.
const applets = "cat chmod chown cp cut date echo env grep head ln ls mkdir mv nslookup rm sh sleep sort tail touch tr wc"

func busyboxLinks() []entry {
	var links []entry
	for applet := range strings.FieldsSeq(applets) {
		links = append(links, entry{path: "/usr/bin/" + applet, link: "busybox"})
	}
	return links
}

func iptablesLinks() []entry {
	links := append(busyboxLinks(), entry{path: "/usr/sbin/iptables-choose", data: nodefs.Embedded("packages/iptables.sh")[0].Data})
	for _, command := range []string{"iptables", "ip6tables"} {
		for _, suffix := range []string{"", "-save", "-restore"} {
			links = append(links, entry{path: "/usr/sbin/" + command + suffix, link: "iptables-choose"})
		}
	}
	return links
}
