package fake

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// Joining is the Op of the second half of `kubeadm join`. During it, a control
// plane's etcd member is a learner.
const Joining = "Joining"

// KubeadmConfig is where a node has its kubeadm documents.
const KubeadmConfig = "/etc/kjoin/kubeadm.yaml"

// cluster is what one cluster's etcd holds.
type cluster struct {
	nodes map[string]*Node
	// tokens has when each expires.
	tokens  map[string]time.Time
	members []*member
}

type member struct {
	etcd.Member
	on *container
}

func (w *World) clusterOf(c *container) *cluster { return w.clusters[c.spec.Labels["io.kjoin.id"]] }

func (k *cluster) describe() []string {
	var lines []string
	for name, node := range k.nodes {
		lines = append(lines, fmt.Sprintf("node %s cordoned=%t", name, node.Cordoned))
	}
	for token, expires := range k.tokens {
		if time.Now().Before(expires) {
			lines = append(lines, "token "+token)
		}
	}
	for _, m := range k.members {
		lines = append(lines, fmt.Sprintf("member %s learner=%t", m.on.spec.Name, m.IsLearner))
	}
	return lines
}

func (c *container) isControlPlane() bool { return c.spec.Labels["io.kjoin.role"] == "control-plane" }

// authority returns the certificate and the key of every cluster's CA.
var authority = sync.OnceValues(func() ([]byte, []byte) {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	der, _ := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
})

var adminConf = sync.OnceValue(func() []byte {
	ca, _ := authority()
	data, _ := kubeconfig.Entry{Name: "kubernetes", Server: "https://api.invalid", CA: ca, Cert: []byte("cert"), Key: []byte("key")}.Marshal()
	return data
})

var tokenField = regexp.MustCompile(`token: "?([a-z0-9]{6}\.[a-z0-9]{16})`)

// Token returns the bootstrap token in kubeadm documents, or "".
func Token(documents string) string {
	if match := tokenField.FindStringSubmatch(documents); match != nil {
		return match[1]
	}
	return ""
}

// kubeadmInit takes any part of init for all of it, except that the token comes with its own phase.
func (w *World) kubeadmInit(c *container, line string) {
	k := w.clusterOf(c)
	if k == nil {
		k = &cluster{nodes: map[string]*Node{}, tokens: map[string]time.Time{}}
		w.clusters[c.spec.Labels["io.kjoin.id"]] = k
		c.files["/etc/kubernetes/pki/ca.crt"], c.files["/etc/kubernetes/pki/ca.key"] = authority()
		c.files["/etc/kubernetes/kubelet.conf"] = adminConf()
		k.addLearner(c)
		k.finishJoin(c)
	}
	named := strings.Contains(line, "bootstrap-token")
	if token := Token(string(c.files[KubeadmConfig])); token != "" && named == strings.Contains(line, "init phase") {
		k.tokens[token] = time.Now().Add(24 * time.Hour)
	}
}

func (w *World) kubeadmJoin(c *container) error {
	c.unpackKeys()
	k := w.clusterOf(c)
	switch token := Token(string(c.files[KubeadmConfig])); {
	case k != nil && k.nodes[c.spec.Name] != nil && k.nodes[c.spec.Name].on == c:
	case k == nil || time.Now().After(k.tokens[token]):
		return fmt.Errorf("the token %q is not valid", token)
	case k.nodes[c.spec.Name] != nil:
		return errors.New("a Node of that name already exists")
	case !c.isControlPlane():
	case c.files["/etc/kubernetes/pki/ca.key"] == nil:
		return errors.New("the shared certificates are missing")
	case slices.ContainsFunc(k.members, func(m *member) bool { return m.IsLearner || !m.on.up() }):
		return errors.New("etcdserver: too many learner members, or an unhealthy cluster")
	default:
		k.addLearner(c)
	}
	return nil
}

// unpackKeys does what the node's kubeadm script does first.
func (c *container) unpackKeys() {
	for name, data := range maps.Clone(c.files) {
		if path, ok := strings.CutPrefix(name, nodefs.Keys); ok {
			c.files[path] = data
		}
	}
}

func (k *cluster) addLearner(c *container) {
	var peers []string
	for _, address := range c.spec.Endpoint.Addresses {
		peers = append(peers, "https://"+netip.AddrPortFrom(address, 2380).String())
	}
	k.members = append(k.members, &member{etcd.Member{ID: c.id, PeerURLs: peers, IsLearner: true}, c})
}

func (k *cluster) finishJoin(c *container) {
	for _, m := range k.members {
		if m.on == c {
			m.Name, m.IsLearner, c.files[distro.AdminKubeconfig] = c.spec.Name, false, adminConf()
		}
	}
	if k.nodes[c.spec.Name] == nil {
		k.nodes[c.spec.Name] = &Node{on: c}
	}
}

// serves returns why a control plane's etcd member is no part of a quorum.
func (k *cluster) serves(c *container) error {
	if k == nil || !c.up() || !slices.ContainsFunc(k.members, func(m *member) bool { return m.on == c && !m.IsLearner }) {
		return errors.New("connection refused")
	}
	balance := 0
	for _, m := range k.members {
		if !m.IsLearner {
			balance += map[bool]int{true: 1, false: -1}[m.on.up()]
		}
	}
	if balance <= 0 {
		return errors.New("etcdserver: no leader")
	}
	return nil
}

// etcd answers a call of the JSON gateway.
func (k *cluster) etcd(c *container, line string) (string, error) {
	if err := k.serves(c); err != nil {
		return "", err
	}
	if strings.Contains(line, "/member/remove") {
		k.members = slices.DeleteFunc(k.members, func(m *member) bool { return strings.Contains(line, `"`+m.ID+`"`) })
	}
	answer := struct {
		Health  string
		Members []*member
	}{"true", k.members}
	data, err := json.Marshal(answer)
	return string(data), err
}
