package actions_test

import (
	"archive/tar"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/create/actions"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	certs "github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// draftingNode is a memoryNode that has tar, and whose kubeadm prints a text.
type draftingNode struct {
	*memoryNode
	printed string
}

func (n draftingNode) Run(ctx context.Context, command node.Command) error {
	switch {
	case command.Args[0] == "tar":
		writer := tar.NewWriter(command.Stdout)
		for path, file := range n.files {
			if slices.Contains(command.Args, path) {
				_ = writer.WriteHeader(&tar.Header{Name: path, Size: int64(len(file.Data))})
				_, _ = writer.Write(file.Data)
			}
		}
		return writer.Close()
	case command.Stdout != nil:
		_, _ = io.WriteString(command.Stdout, n.printed)
	}
	return n.memoryNode.Run(ctx, command)
}

func ecdsaPair(t *testing.T, name string, issuer *certs.Authority) certs.Pair {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	pair, err := certs.Reissue(&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour),
		IsCA: issuer == nil, BasicConstraintsValid: true,
	}, key, issuer)
	must(t, err)
	return pair
}

func TestInitWithAKeySourceReplacesOnlyWhatKubeadmHasMade(t *testing.T) {
	newKey := sync.OnceValues(certs.NewKey)
	for caLine, caKey := range map[string]x509.PublicKeyAlgorithm{
		`[certs] Generating "ca" certificate and key`:     x509.RSA,
		`[certs] Using existing ca certificate authority`: x509.ECDSA,
	} {
		n, out := afterInit(t, bootstrapInput(t))
		ca := ecdsaPair(t, "ca", nil)
		issuer, err := certs.NewAuthority(ca.Public, ca.Private)
		must(t, err)
		server := ecdsaPair(t, "etcd/healthcheck-client", issuer)
		for name, pair := range map[string]certs.Pair{"ca": ca, "etcd/healthcheck-client": server} {
			n.put(pki+"/"+name+".crt", pair.Public)
			n.put(pki+"/"+name+".key", pair.Private)
		}
		printed := caLine + "\n[certs] Generating \"etcd/healthcheck-client\" certificate and key\n[certs] Generating \"sa\" key and public key\n"
		for _, user := range []string{"admin", "kubelet"} {
			pair := ecdsaPair(t, user, issuer)
			conf, err := kubeconfig.Entry{Name: user, Server: "https://demo-api:6443", CA: ca.Public,
				Cert: pair.Public, Key: pair.Private}.Marshal()
			must(t, err)
			n.put("/etc/kubernetes/"+user+".conf", conf)
			printed += fmt.Sprintf("[kubeconfig] Writing \"%s.conf\" kubeconfig file\n", user)
		}

		b, err := actions.Init(t.Context(), certs.KeyedNode{Node: draftingNode{n, printed}, NewKey: newKey}, out)
		must(t, err)
		want(t, "kubeadm's variables", n.commands[0].Env, []string{nodefs.EnvConfig + "=" + nodefs.DraftConfig})
		admin, err := kubeconfig.Parse(b.Kubeconfig)
		must(t, err)
		want(t, "the CA of admin.conf", string(admin.CA), n.text(pki+"/ca.crt"))
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(admin.CA)
		check := func(name, certificate, key string, algorithm x509.PublicKeyAlgorithm) {
			pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
			must(t, err)
			_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name})
			must(t, err)
			want(t, "the key of "+name, pair.Leaf.PublicKeyAlgorithm, algorithm)
		}
		kubelet := n.text("/var/lib/kubelet/pki/kubelet-client-first.pem")
		check("ca", n.text(pki+"/ca.crt"), n.text(pki+"/ca.key"), caKey)
		check("etcd/healthcheck-client", n.text(pki+"/etcd/healthcheck-client.crt"),
			n.text(pki+"/etcd/healthcheck-client.key"), x509.RSA)
		check("admin", string(admin.Cert), string(admin.Key), x509.RSA)
		check("kubelet", kubelet, kubelet, x509.ECDSA)
		want(t, "the service accounts have a key", n.has(pki+"/sa.key") && n.has(pki+"/sa.pub"), true)
	}
}

func TestInitWithAKeySourceLeavesAPatchedAlgorithmToKubeadm(t *testing.T) {
	n, out := afterInit(t, bootstrapInput(t,
		"apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nencryptionAlgorithm: RSA-4096"))
	noKey := func() (crypto.Signer, error) { return nil, io.EOF }
	_, err := actions.Init(t.Context(), certs.KeyedNode{Node: n, NewKey: noKey}, out)
	must(t, err)
	want(t, "the commands", n.takeCommands(), []string{kubeadmLine(out.Commands.Init), "start-kubelet"})
}
