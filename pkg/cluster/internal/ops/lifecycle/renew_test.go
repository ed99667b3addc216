package lifecycle_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/client-go/util/keyutil"

	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/lifecycle"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

const (
	day           = 24 * time.Hour
	pkiFolder     = "/etc/kubernetes/pki/"
	kubeletClient = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	kubeletServer = "/var/lib/kubelet/pki/kubelet"
)

type pair struct {
	certificate *x509.Certificate
	private     *ecdsa.PrivateKey
	crt, key    []byte
}

// newPair returns a certificate that a CA has signed, or else a self-signed one.
func newPair(w *fake.World, name string, life time.Duration, isCA bool, ca *pair) *pair {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	w.Must(err)
	made := &pair{private: private, certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: name, Organization: []string{"group"}}, DNSNames: []string{"host"},
		NotBefore: time.Now(), NotAfter: time.Now().Add(life), IsCA: isCA, BasicConstraintsValid: true,
	}}
	if ca == nil {
		ca = made
	}
	der, err := x509.CreateCertificate(rand.Reader, made.certificate, ca.certificate, private.Public(), ca.private)
	w.Must(err)
	made.certificate, err = x509.ParseCertificate(der)
	w.Must(err)
	made.key, err = keyutil.MarshalPrivateKeyToPEM(private)
	w.Must(err)
	made.crt = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return made
}

// certified is a stopped cluster whose CAs last 1,000 days, and whose other certificates 100.
type certified struct {
	*fake.World
	t             *testing.T
	ca, etcd      *pair
	peer, serving *pair
}

func newCertified(t *testing.T, w *fake.World) certified {
	w.MustMake(fake.Config("demo", 1, 1))
	c := certified{World: w, t: t, ca: newPair(w, "ca", 1000*day, true, nil), etcd: newPair(w, "etcd", 1000*day, true, nil)}
	c.peer, c.serving = newPair(w, "peer", 100*day, false, c.etcd), newPair(w, "worker", 100*day, false, newPair(w, "worker-ca@1", 100*day, true, nil))
	admin, client := newPair(w, "admin", 100*day, false, c.ca), newPair(w, "kubelet", 100*day, false, c.ca)
	entry := kubeconfig.Entry{Name: "kjoin-demo", Server: "https://edited.invalid", CA: c.ca.crt, Cert: admin.crt, Key: admin.key}
	conf, err := entry.Marshal()
	w.Must(err)
	w.Must(os.WriteFile(w.Kubeconfig, conf, 0o600))
	c.write("control-plane", map[string][]byte{
		pkiFolder + "ca.crt": c.ca.crt, pkiFolder + "ca.key": c.ca.key, pkiFolder + "etcd/ca.crt": c.etcd.crt, pkiFolder + "etcd/ca.key": c.etcd.key,
		pkiFolder + "etcd/peer.crt": c.peer.crt, "/etc/kubernetes/admin.conf": conf,
	})
	c.write("worker", map[string][]byte{kubeletClient: append(client.crt, client.key...), kubeletServer + ".crt": c.serving.crt, kubeletServer + ".key": c.serving.key})
	stop(t, w)
	w.Forget()
	return c
}

func (c certified) write(name string, files map[string][]byte) {
	for path, data := range files {
		c.Must(c.WriteFiles(c.t.Context(), "demo-"+name, []node.File{{Path: path, Data: data}}))
	}
}

// wantValid checks that a certificate fits its key, keeps its names, and is good for almost a year.
func (c certified) wantValid(name string, crt, key, ca []byte) {
	c.t.Helper()
	loaded, err := tls.X509KeyPair(crt, key)
	c.Must(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	_, err = loaded.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "host", CurrentTime: time.Now().Add(364 * day)})
	if subject := loaded.Leaf.Subject.String(); err != nil || subject != "CN="+name+",O=group" {
		c.t.Errorf("the certificate of %s is for %s: %v", name, subject, err)
	}
}

func (c certified) entryIn(path string) kubeconfig.Entry {
	data, err := os.ReadFile(path)
	c.Must(err)
	entry, err := kubeconfig.Parse(data)
	c.Must(err)
	return entry
}

func TestStartRenewsCertificates(t *testing.T) {
	// On day 95, they are about to expire.
	for _, days := range []time.Duration{95, 200} {
		fake.Run(t, func(t *testing.T, w *fake.World) {
			c := newCertified(t, w)
			if w.Must(start(t, w)); len(w.Calls("replace-certificates"))+len(w.Calls("ca.key")) > 0 {
				t.Error("fresh certificates were renewed")
			}
			stop(t, w)
			old := c.entryIn(w.Kubeconfig)
			time.Sleep(days * day)
			w.Must(start(t, w))
			wantMessage(t, w, event.Notice, "renewed the certificates of demo-control-plane", "of demo-worker", "in "+w.Kubeconfig)
			client, serving := []byte(w.File("demo-worker", kubeletClient)), []byte(w.File("demo-worker", kubeletServer+".crt"))
			c.wantValid("kubelet", client, client, c.ca.crt)
			c.wantValid("worker", serving, c.serving.key, serving)
			c.wantValid("peer", []byte(w.File("demo-control-plane", pkiFolder+"etcd/peer.crt")), c.peer.key, c.etcd.crt)
			host := c.entryIn(w.Kubeconfig)
			if c.wantValid("admin", host.Cert, host.Key, c.ca.crt); host.Server != old.Server {
				t.Errorf("the server is now %s", host.Server)
			}

			if !bytes.Contains(host.Key, []byte("RSA PRIVATE KEY")) {
				t.Error("the host's kubeconfig has kept the kind of key that an earlier release made")
			}

			// A later start mends another file, unless its entry is another cluster's.
			foreign := old
			foreign.CA = c.etcd.crt
			for entry, renewed := range map[*kubeconfig.Entry]bool{&old: true, &foreign: false} {
				path := filepath.Join(t.TempDir(), "copy")
				_, err := kubeconfig.Write(t.Context(), path, *entry)
				w.Must(err)
				w.Must(lifecycle.Start(t.Context(), w.Backend, "demo", nil, lifecycle.StartOptions{Kubeconfig: path}))
				if got := !bytes.Equal(c.entryIn(path).Cert, old.Cert); got != renewed {
					t.Errorf("renewed is %t, want %t", got, renewed)
				}
			}
		})
	}
}

func TestWhatStartCannotRenew(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		c := newCertified(t, w)
		c.write("control-plane", map[string][]byte{pkiFolder + "apiserver-etcd-client.crt": newPair(w, "client", 50*day, false, newPair(w, "external", 1000*day, true, nil)).crt})
		time.Sleep(49 * day)
		w.Must(start(t, w))
		wantMessage(t, w, event.Warning, "apiserver-etcd-client.crt is valid only until 2000-02-20")
		time.Sleep(2 * day)
		w.WantError(start(t, w), failure.ErrRefused, "apiserver-etcd-client.crt expired on 2000-02-20", "the key of its CA is not in the cluster")
		time.Sleep(1000 * day)
		w.WantError(start(t, w, "control-plane"), failure.ErrRefused, "the cluster's CA /etc/kubernetes/pki/ca.crt expired on", failure.DeleteCluster)
	})
}

func TestAKubeconfigThatKeepsItsOldCertificateFailsTheStart(t *testing.T) {
	fake.Run(t, func(t *testing.T, w *fake.World) {
		newCertified(t, w)
		time.Sleep(200 * day)
		// A folder in the lock's place cannot be broken.
		w.Must(os.MkdirAll(filepath.Join(w.Kubeconfig+".lock", "held"), 0o700))
		w.WantError(start(t, w), nil, "the cluster has started", "could not be renewed", failure.ExportKubeconfig)
		w.WantOrder("Start demo-worker", "await-dns")
	})
}
