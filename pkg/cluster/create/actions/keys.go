package actions

import (
	"bytes"
	"context"
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/util/keyutil"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/internal/tarfile"
	"github.com/kjoin/kjoin/pkg/node"
)

// kubeadm makes its RSA keys one after another, which takes a second in which nothing else can start.
// So it makes a draft with ECDSA keys, and each certificate of that is issued again, for an RSA key that
// was made meanwhile if users take the key out of the cluster.
// The names, usages and lifetimes stay kubeadm's, and so does what the user has supplied.

// kubeadm prints these lines for what it makes, and others for what it finds.
var (
	madeCertificate = regexp.MustCompile(`(?m)^\[certs\] Generating "(.+)" certificate and key`)
	madeSigningKey  = regexp.MustCompile(`(?m)^\[certs\] Generating "sa" key`)
	madeKubeconfig  = regexp.MustCompile(`(?m)^\[kubeconfig\] Writing "(.+)" kubeconfig file`)
)

const kubeconfigs = "/etc/kubernetes/"

var authorities = []string{"ca", "front-proxy-ca", "etcd/ca"}

// internal has the keys that only Kubernetes' own programs read. They stay ECDSA, because
// two cores cannot make RSA keys for these too while the node boots.
var internal = []string{
	"apiserver", "apiserver-etcd-client", "apiserver-kubelet-client", "front-proxy-ca", "front-proxy-client",
	"etcd/ca", "etcd/server", "etcd/peer", "kubelet.conf", "controller-manager.conf", "scheduler.conf",
}

// late names the keys that neither the kubelet nor its first pods read. They are replaced while those start.
var late = []string{"etcd/healthcheck-client", "admin.conf", "super-admin.conf", "controller-manager.conf",
	"scheduler.conf"}

// draft is the keys and certificates on a node, while they are replaced. Its zero value has none.
type draft struct {
	folder string
	newKey pki.KeySource
	// certificates and kubeconfigs name those that kubeadm has made.
	certificates, kubeconfigs []string
	signingKey                bool
	files                     map[string][]byte
	// issuers has each CA whose key is on the node.
	issuers  []issuer
	replaced []node.File
}

type issuer struct{ old, now *pki.Authority }

// readDraft reads the files that kubeadm's output says it has made, and the CAs.
func readDraft(
	ctx context.Context, n node.Node, folder string, output []byte, newKey pki.KeySource,
) (d draft, err error) {
	d = draft{
		folder: folder, newKey: newKey, signingKey: madeSigningKey.Match(output),
		certificates: matches(madeCertificate, output), kubeconfigs: matches(madeKubeconfig, output),
	}
	if len(d.certificates)+len(d.kubeconfigs) == 0 {
		return d, nil
	}
	var paths []string
	for _, name := range slices.Concat(authorities, d.certificates) {
		paths = append(paths, path.Join(folder, name+".crt"), path.Join(folder, name+".key"))
	}
	for _, name := range d.kubeconfigs {
		paths = append(paths, kubeconfigs+name)
	}
	d.files, err = readFiles(ctx, n, paths)
	return d, err
}

// earlyFiles returns the files that must be in place before the kubelet starts.
func (d *draft) earlyFiles() ([]node.File, error) {
	for _, name := range authorities {
		if err := d.addAuthority(name, slices.Contains(d.certificates, name)); err != nil {
			return nil, fmt.Errorf("the CA %s: %w", name, err)
		}
	}
	if d.signingKey {
		if err := d.replaceSigningKey(); err != nil {
			return nil, err
		}
	}
	return d.replace(func(name string) bool {
		return !slices.Contains(late, name) && !slices.Contains(authorities, name)
	})
}

// lateFiles returns the files that may be written while the kubelet starts.
func (d *draft) lateFiles() ([]node.File, error) {
	d.replaced = nil
	return d.replace(func(name string) bool { return slices.Contains(late, name) })
}

func (d *draft) replace(wanted func(name string) bool) ([]node.File, error) {
	for _, name := range slices.Concat(d.certificates, d.kubeconfigs) {
		if !wanted(name) {
			continue
		}
		replace := d.replaceLeaf
		if slices.Contains(d.kubeconfigs, name) {
			replace = d.replaceKubeconfig
		}
		if err := replace(name); err != nil {
			return nil, fmt.Errorf("issue the certificate of %s again: %w", name, err)
		}
	}
	return d.replaced, nil
}

func matches(line *regexp.Regexp, output []byte) (names []string) {
	for _, match := range line.FindAllSubmatch(output, -1) {
		names = append(names, string(match[1]))
	}
	return names
}

// readFiles returns those of some files that exist, at the cost of one command.
func readFiles(ctx context.Context, n node.Node, paths []string) (map[string][]byte, error) {
	args := strings.Fields("tar -c --absolute-names --dereference --hard-dereference --ignore-failed-read --")
	archive, err := node.Output(ctx, n, append(args, paths...)...)
	if err != nil {
		return nil, err
	}
	return tarfile.Files(bytes.NewReader(archive))
}

func (d *draft) pair(name string) pki.Pair {
	base := path.Join(d.folder, name)
	return pki.Pair{Public: d.files[base+".crt"], Private: d.files[base+".key"]}
}

func (d *draft) setPair(name string, pair pki.Pair) {
	base := path.Join(d.folder, name)
	d.files[base+".crt"], d.files[base+".key"] = pair.Public, pair.Private
	d.replaced = append(d.replaced, readable(base+".crt", pair.Public), secret(base+".key", pair.Private))
}

func (d *draft) addAuthority(name string, made bool) error {
	pair := d.pair(name)
	// An external CA or etcd has no key here.
	if pair.Private == nil {
		return nil
	}
	old, err := pki.NewAuthority(pair.Public, pair.Private)
	if err != nil {
		return err
	}
	if made {
		if pair, err = d.reissue(name, pair); err != nil {
			return err
		}
		d.setPair(name, pair)
	}
	now, err := pki.NewAuthority(pair.Public, pair.Private)
	d.issuers = append(d.issuers, issuer{old, now})
	return err
}

func (d *draft) replaceLeaf(name string) error {
	pair, err := d.reissue(name, d.pair(name))
	d.setPair(name, pair)
	return err
}

func (d *draft) replaceKubeconfig(name string) error {
	file := kubeconfigs + name
	text := d.files[file]
	entry, err := kubeconfig.Parse(text)
	if err != nil {
		return err
	}
	pair, err := d.reissue(name, pki.Pair{Public: entry.Cert, Private: entry.Key})
	if err != nil {
		return err
	}
	encode := base64.StdEncoding.EncodeToString
	changes := []string{encode(entry.Cert), encode(pair.Public), encode(entry.Key), encode(pair.Private)}
	if slices.Contains(d.certificates, "ca") {
		changes = append(changes, encode(entry.CA), encode(d.pair("ca").Public))
	}
	d.replaced = append(d.replaced, secret(file, []byte(strings.NewReplacer(changes...).Replace(string(text)))))
	return nil
}

func (d *draft) replaceSigningKey() error {
	key, err := d.newKey()
	if err != nil {
		return err
	}
	pair, err := pki.SigningPair(key)
	d.replaced = append(d.replaced, secret(path.Join(d.folder, "sa.pub"), pair.Public),
		secret(path.Join(d.folder, "sa.key"), pair.Private))
	return err
}

// reissue has a certificate's own CA, or the one that has replaced it, issue it again.
func (d *draft) reissue(name string, old pki.Pair) (pki.Pair, error) {
	certificate, err := pki.Leaf(old.Public)
	if err != nil {
		return pki.Pair{}, err
	}
	ca, err := d.issuerOf(certificate)
	if err != nil {
		return pki.Pair{}, err
	}
	key, err := d.keyFor(name, old.Private)
	if err != nil {
		return pki.Pair{}, err
	}
	return pki.Reissue(certificate, key, ca)
}

func (d *draft) keyFor(name string, old []byte) (crypto.Signer, error) {
	if !slices.Contains(internal, name) {
		return d.newKey()
	}
	key, err := keyutil.ParsePrivateKeyPEM(old)
	signer, _ := key.(crypto.Signer)
	return signer, err
}

// issuerOf returns nil for a CA, which signs itself.
func (d *draft) issuerOf(certificate *x509.Certificate) (*pki.Authority, error) {
	if certificate.IsCA {
		return nil, nil
	}
	at := slices.IndexFunc(d.issuers, func(i issuer) bool { return i.old.Issued(certificate) })
	if at < 0 {
		return nil, errors.New("no CA on the node has issued it")
	}
	return d.issuers[at].now, nil
}
