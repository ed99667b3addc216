package distro

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

const (
	// userCorefile is the one from the ConfigMap, which kjoin leaves as it is.
	userCorefile = "/etc/coredns/Corefile"
	// outerName is that of the ConfigMap with outerCorefile.
	outerName   = "kjoin-coredns"
	outerFolder = "/etc/kjoin-dns"
)

// outerCorefile makes CoreDNS answer for the host, and imports the user's Corefile for all else.
//
// The user's own answer for that name wins. A zone of that name is more specific than this one,
// and the view keeps any other zone from clashing with it. A line of a hosts block is found by
// reading the user's Corefile as a hosts file. A server has one hosts plugin, so a second server
// reads the node's file, which differs in a clone.
const outerCorefile = `docker.internal:53 {
    view kjoin {
        expr name() == '` + machine.HostName + `.'
    }
    hosts ` + userCorefile + ` {
        fallthrough
    }
    forward . 127.0.0.1:15353
}
` + machine.HostName + `:15353 {
    bind 127.0.0.1
    hosts ` + nodefs.HostAddresses + ` {
        reload 0
        fallthrough
    }
    forward . /etc/resolv.conf
}
import ` + userCorefile + "\n"

// OuterCorefile returns the ConfigMap that CoreDNS needs once AdjustAddon has changed it.
func OuterCorefile() *corev1.ConfigMap {
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: outerName},
		Data:       map[string]string{"Corefile": outerCorefile},
	}
}

// serveHostName gives CoreDNS's pods the outerCorefile, unless they have it or read another Corefile.
func serveHostName(pod *corev1.PodSpec) {
	dns := &pod.Containers[0]
	at := slices.Index(dns.Args, userCorefile)
	mounted := slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == "host-addresses" })
	if at < 0 || mounted {
		return
	}
	dns.Args[at] = outerFolder + "/Corefile"
	mount := func(name, path string, source corev1.VolumeSource) {
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		dns.VolumeMounts = append(dns.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path, ReadOnly: true})
	}
	mount("host-addresses", nodefs.HostAddresses, corev1.VolumeSource{
		HostPath: &corev1.HostPathVolumeSource{Path: nodefs.HostAddresses, Type: new(corev1.HostPathFileOrCreate)},
	})
	mount("outer-corefile", outerFolder, corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: outerName}},
	})
}
