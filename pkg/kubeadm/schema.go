package kubeadm

import (
	"errors"
	"reflect"
	"regexp"
	"strings"

	"github.com/kjoin/kjoin/pkg/internal/patch"
	"github.com/kjoin/kjoin/pkg/kubeadm/internal/upstream"
)

// schema describes a kind of document.
type schema struct {
	// reader is the program that the document is for.
	reader string
	fields reflect.Type
	decode func(patch.Object) error
	// since holds the release that added a field, if later than the oldest.
	since map[string]release
}

func schemaOf[T any](reader string, since map[string]release) schema {
	return schema{reader: reader, fields: reflect.TypeFor[T](), since: since, decode: func(tree patch.Object) error {
		_, err := patch.Convert[T](tree)
		return err
	}}
}

var schemas = map[string]schema{
	clusterKind: schemaOf[clusterConfiguration]("kubeadm", nil),
	initKind:    schemaOf[initConfiguration]("kubeadm", nil),
	joinKind:    schemaOf[joinConfiguration]("kubeadm", nil),
	kubeletKind: schemaOf[upstream.KubeletConfiguration]("the kubelet", map[string]release{
		"imageMaximumGCAge":                      29,
		"containerLogMaxWorkers":                 30,
		"containerLogMonitorInterval":            30,
		"podLogsDir":                             30,
		"failCgroupV1":                           31,
		"crashLoopBackOff":                       32,
		"singleProcessOOMKill":                   32,
		"imagePullCredentialsVerificationPolicy": 33,
		"mergeDefaultEvictionSettings":           33,
		"preloadedImagesVerificationAllowlist":   33,
		"userNamespaces":                         33,
		"memoryReservationPolicy":                36,
		"tlsCurvePreferences":                    36,
		"defaultPodSysctls":                      37,
	}),
	proxyKind: schemaOf[upstream.KubeProxyConfiguration]("kube-proxy", map[string]release{
		"logging":                    28,
		"nftables":                   29,
		"conntrack.tcpBeLiberal":     29,
		"conntrack.udpStreamTimeout": 29,
		"conntrack.udpTimeout":       29,
		"windowsRunAsService":        31,
	}),
}

// sigs.k8s.io/json does not export its type error, so checkTypes parses the message.
var (
	typeMismatch = regexp.MustCompile(`cannot unmarshal (.+) into Go struct field \w*\.(\S+) of type (.+)`)
	embedded     = strings.NewReplacer("nodeConfiguration.", "", "component.", "", "image.", "")
)

// checkTypes returns an error for a field whose value has the wrong type.
func checkTypes(d *document) error {
	err := schemas[d.kind].decode(d.tree)
	if err == nil {
		return nil
	}
	found := typeMismatch.FindStringSubmatch(err.Error())
	if found == nil {
		return err
	}
	return errors.New(embedded.Replace(found[2]) + ": want " + describeType(found[3]) + ", got " + found[1])
}

func describeType(goType string) string {
	switch {
	case goType == "string", goType == "bool":
		return "a " + goType
	case strings.HasPrefix(goType, "[]"):
		return "a list"
	case strings.HasPrefix(goType, "int"), strings.HasPrefix(goType, "uint"):
		return "a whole number"
	case strings.HasPrefix(goType, "float"):
		return "a number"
	case strings.HasPrefix(goType, "map["), strings.HasPrefix(goType, "kubeadm."):
		return "a mapping"
	default:
		return "a " + goType[strings.LastIndex(goType, ".")+1:]
	}
}
