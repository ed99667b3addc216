package actions

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/node"
)

// kubeadm makes its RSA keys one after another, which takes a second in which nothing else can start.
// So it makes a draft with ECDSA keys, and each certificate of that is issued again for an RSA key that
// was made meanwhile. The names, usages and lifetimes stay kubeadm's, and so does what the user has supplied.

// kubeadm prints these lines for what it makes, and others for what it finds.
var (
	madeCertificate = regexp.MustCompile(`(?m)^\[certs\] Generating "(.+)" certificate and key`)
	madeSigningKey  = regexp.MustCompile(`(?m)^\[certs\] Generating "sa" key`)
	madeKubeconfig  = regexp.MustCompile(`(?m)^\[kubeconfig\] Writing "(.+)" kubeconfig file`)
)

var authorities = []string{"ca", "front-proxy-ca", "etcd/ca"}

// draft is the keys and certificates on a node, while they are replaced.
type draft struct {
	folder string
	newKey pki.KeySource
	files  map[string][]byte
	// issuers has each CA whose key is on the node.
	issuers  []issuer
	replaced []node.File
}

type issuer struct{ old, now *pki.Authority }

// replaceKeys returns the files that replace those which kubeadm's output says it has made.
func replaceKeys(ctx context.Context, n node.Node, folder string, output []byte, newKey pki.KeySource) ([]node.File, error) {
	certificates, kubeconfigs := matches(madeCertificate, output), matches(madeKubeconfig, output)
	if len(certificates)+len(kubeconfigs) == 0 && !madeSigningKey.Match(output) {
		return nil, nil
	}
	var paths []string
	for _, name := range slices.Concat(authorities, certificates) {
		paths = append(paths, path.Join(folder, name+".crt"), path.Join(folder, name+".key"))
	}
	for i, name := range kubeconfigs {
		kubeconfigs[i] = path.Join("/etc/kubernetes", name)
	}
	files, err := readFiles(ctx, n, append(paths, kubeconfigs...))
	if err != nil {
		return nil, err
	}
	d := &draft{folder: folder, newKey: newKey, files: files}
	for _, name := range authorities {
		if err := d.addAuthority(name, slices.Contains(certificates, name)); err != nil {
			return nil, fmt.Errorf("the CA %s: %w", name, err)
		}
	}
	for _, name := range certificates {
		if err := d.replaceLeaf(name); err != nil {
			return nil, fmt.Errorf("the certificate %s: %w", name, err)
		}
	}
	for _, file := range kubeconfigs {
		if err := d.replaceKubeconfig(file); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	if madeSigningKey.Match(output) {
		err = d.replaceSigningKey()
	}
	return d.replaced, err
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
	files := map[string][]byte{}
	for reader := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err != nil {
			return nil, err
		}
		if files[header.Name], err = io.ReadAll(reader); err != nil {
			return nil, err
		}
	}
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
		if pair, err = d.reissue(pair.Public); err != nil {
			return err
		}
		d.setPair(name, pair)
	}
	now, err := pki.NewAuthority(pair.Public, pair.Private)
	d.issuers = append(d.issuers, issuer{old, now})
	return err
}

func (d *draft) replaceLeaf(name string) error {
	if slices.Contains(authorities, name) {
		return nil
	}
	pair, err := d.reissue(d.pair(name).Public)
	d.setPair(name, pair)
	return err
}

func (d *draft) replaceKubeconfig(file string) error {
	text := d.files[file]
	entry, err := kubeconfig.Parse(text)
	if err != nil {
		return err
	}
	pair, err := d.reissue(entry.Cert)
	if err != nil {
		return err
	}
	encode := base64.StdEncoding.EncodeToString
	changes := []string{encode(entry.Cert), encode(pair.Public), encode(entry.Key), encode(pair.Private)}
	if ca := path.Join(d.folder, "ca.crt"); slices.ContainsFunc(d.replaced, func(f node.File) bool { return f.Path == ca }) {
		changes = append(changes, encode(entry.CA), encode(d.files[ca]))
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
	d.replaced = append(d.replaced, secret(path.Join(d.folder, "sa.pub"), pair.Public), secret(path.Join(d.folder, "sa.key"), pair.Private))
	return err
}

// reissue has a certificate's own CA, or the one that has replaced it, issue it for a new key.
func (d *draft) reissue(old []byte) (pki.Pair, error) {
	certificate, err := pki.Leaf(old)
	if err != nil {
		return pki.Pair{}, err
	}
	ca, err := d.issuerOf(certificate)
	if err != nil {
		return pki.Pair{}, err
	}
	key, err := d.newKey()
	if err != nil {
		return pki.Pair{}, err
	}
	return pki.Reissue(certificate, key, ca)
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
