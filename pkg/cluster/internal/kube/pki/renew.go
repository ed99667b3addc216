package pki

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"slices"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const year = 365 * 24 * time.Hour

// Due reports whether a certificate has expired or soon will: within a twelfth of its life,
// but at most 30 days and at least five minutes. A kubelet rotates its own before that.
func Due(certificate *x509.Certificate, now time.Time) bool {
	margin := max(5*time.Minute, min(certificate.NotAfter.Sub(certificate.NotBefore)/12, 30*24*time.Hour))
	return certificate.NotAfter.Sub(now) < margin
}

// Issued reports whether the CA has signed a certificate.
func (a *Authority) Issued(certificate *x509.Certificate) bool {
	return certificate.CheckSignatureFrom(a.certificate) == nil
}

// Renew returns, as PEM, a certificate with the key, names and usages of an old one.
// It is valid for as long as that was, and for at least a year.
func (a *Authority) Renew(old *x509.Certificate, now time.Time) ([]byte, error) {
	return sign(renewed(old, now), a.certificate, old.PublicKey, a.key)
}

// RenewSelfSigned is Renew for a certificate that its own key signs.
func RenewSelfSigned(old *x509.Certificate, keyPEM []byte, now time.Time) ([]byte, error) {
	key, err := keyutil.ParsePrivateKeyPEM(keyPEM)
	if err != nil {
		return nil, err
	}
	template := renewed(old, now)
	template.PublicKey = old.PublicKey
	return sign(template, template, old.PublicKey, key)
}

func renewed(old *x509.Certificate, now time.Time) *x509.Certificate {
	return &x509.Certificate{
		RawSubject: old.RawSubject, DNSNames: old.DNSNames, IPAddresses: old.IPAddresses, URIs: old.URIs,
		KeyUsage: old.KeyUsage, ExtKeyUsage: old.ExtKeyUsage, BasicConstraintsValid: true,
		NotBefore: now.Add(-5 * time.Minute), NotAfter: now.Add(max(year, old.NotAfter.Sub(old.NotBefore))),
	}
}

func sign(template, issuer *x509.Certificate, public crypto.PublicKey, key crypto.PrivateKey) ([]byte, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, public, key)
	if err != nil {
		return nil, fmt.Errorf("sign: %w", err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der}), nil
}

// ReplaceLeaf puts a certificate in place of the first one in a PEM file, and keeps the other blocks.
func ReplaceLeaf(file, certificate []byte) []byte {
	var result []byte
	for block, rest := pem.Decode(file); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == cert.CertificateBlockType && certificate != nil {
			result, certificate = append(result, certificate...), nil
		} else {
			result = append(result, pem.EncodeToMemory(block)...)
		}
	}
	return result
}

// SetNames gives a certificate some host names and addresses, and reports whether it had others.
func SetNames(certificate *x509.Certificate, names []string) (changed bool) {
	listed := func() []string {
		all := slices.Clone(certificate.DNSNames)
		for _, address := range certificate.IPAddresses {
			all = append(all, address.String())
		}
		return slices.Compact(slices.Sorted(slices.Values(all)))
	}
	before := listed()
	certificate.DNSNames, certificate.IPAddresses = nil, nil
	for _, name := range names {
		if address := net.ParseIP(name); address != nil {
			certificate.IPAddresses = append(certificate.IPAddresses, address)
		} else {
			certificate.DNSNames = append(certificate.DNSNames, name)
		}
	}
	return !slices.Equal(before, listed())
}
