// Package pki makes the few keys and certificates that kjoin gives a node ahead
// of kubeadm. Each is new, and the same in kind as the one that it stands for.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"time"

	"k8s.io/client-go/util/cert"
)

// SigningKey returns a key pair for service account tokens. kubeadm would make
// it ECDSA like the certificates, which some OIDC clients refuse.
func SigningKey() (private, public []byte, err error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, nil, err
	}
	public, err = x509.MarshalPKIXPublicKey(&key.PublicKey)
	return encode("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)), encode("PUBLIC KEY", public), err
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// Pin returns the hash by which a joining node knows a CA.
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
// the controller manager would issue it. With it a node can join before that
// has started. The kubelet rotates it as it would any other.
func (a *Authority) KubeletClient(node string, now time.Time) ([]byte, error) {
	certificate, key, err := issue(a, now, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	return append(certificate, key...), err
}

// KubeletServing returns a self-signed certificate for a kubelet's server. The
// kubelet would make two RSA keys for one before it did anything else.
func KubeletServing(node string, now time.Time) (certificate, key []byte, err error) {
	return issue(nil, now, &x509.Certificate{
		Subject:     pkix.Name{CommonName: node},
		DNSNames:    []string{node},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
}

// issue signs a certificate for a year, by its own new key if there is no authority.
func issue(by *Authority, now time.Time, template *x509.Certificate) (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if by == nil {
		by = &Authority{certificate: template, key: private}
	}
	template.NotBefore, template.NotAfter = now.Add(-5*time.Minute), now.AddDate(1, 0, 0)
	template.BasicConstraintsValid = true
	if certificate, err = x509.CreateCertificate(rand.Reader, template, by.certificate, private.Public(), by.key); err != nil {
		return nil, nil, err
	}
	key, err = x509.MarshalECPrivateKey(private)
	return encode("CERTIFICATE", certificate), encode("EC PRIVATE KEY", key), err
}
