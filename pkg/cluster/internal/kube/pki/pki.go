// Package pki generates the keys and certificates that kjoin writes to a node,
// so that kubeadm and the kubelet need not generate them.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Pin returns a CA's public key hash, as in kubeadm's --discovery-token-ca-cert-hash.
func Pin(certificate []byte) (string, error) {
	parsed, err := cert.ParseCertsPEM(certificate)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(parsed[0].RawSubjectPublicKeyInfo)), nil
}

// Authority is a CA with its key.
type Authority struct {
	certificate *x509.Certificate
	key         crypto.PrivateKey
}

// NewAuthority reads a CA from PEM.
func NewAuthority(certificate, key []byte) (*Authority, error) {
	pair, err := tls.X509KeyPair(certificate, key)
	return &Authority{certificate: pair.Leaf, key: pair.PrivateKey}, err
}

// KubeletClient returns a kubelet's first client certificate and its key, as
// the controller manager would issue it. The node can then join before the
// controller manager runs. The kubelet rotates the certificate as usual.
func (a *Authority) KubeletClient(node string, now time.Time) ([]byte, error) {
	certificate, key, err := issue(a, now, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	return append(certificate, key...), err
}

// SelfSigned returns a self-signed certificate for the server on a host. Without one, the kubelet,
// the controller manager and the scheduler each delay their start to generate two RSA keys.
func SelfSigned(host string, now time.Time) (certificate, key []byte, err error) {
	return issue(nil, now, &x509.Certificate{
		Subject:     pkix.Name{CommonName: host},
		DNSNames:    []string{host},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
}

// issue returns a new key and a certificate valid for a year. A nil ca means self-signed.
func issue(ca *Authority, now time.Time, template *x509.Certificate) (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if ca == nil {
		ca = &Authority{certificate: template, key: private}
	}
	template.NotBefore, template.NotAfter = now.Add(-5*time.Minute), now.AddDate(1, 0, 0)
	template.BasicConstraintsValid = true
	if certificate, err = x509.CreateCertificate(rand.Reader, template, ca.certificate, private.Public(), ca.key); err != nil {
		return nil, nil, err
	}
	key, err = keyutil.MarshalPrivateKeyToPEM(private)
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: certificate}), key, err
}
