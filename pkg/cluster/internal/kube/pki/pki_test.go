package pki

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

func TestKubeletClientIsWhatTheControllerManagerWouldIssue(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	caPEM, caKey, err := issue(nil, now, &x509.Certificate{IsCA: true, KeyUsage: x509.KeyUsageCertSign})
	if err != nil {
		t.Fatal(err)
	}
	authority, err := NewAuthority(caPEM, caKey)
	if err != nil {
		t.Fatal(err)
	}
	both, err := authority.KubeletClient("demo-worker", now)
	if err != nil {
		t.Fatal(err)
	}
	pair, err := tls.X509KeyPair(both, both)
	if err != nil {
		t.Fatal(err)
	}
	if subject := pair.Leaf.Subject; subject.CommonName != "system:node:demo-worker" || !slices.Equal(subject.Organization, []string{"system:nodes"}) {
		t.Errorf("the subject is %s", subject)
	}
	roots, err := cert.NewPoolFromBytes(caPEM)
	if err != nil {
		t.Fatal(err)
	}
	for usage, valid := range map[x509.ExtKeyUsage]bool{x509.ExtKeyUsageClientAuth: true, x509.ExtKeyUsageServerAuth: false} {
		_, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now.Add(-time.Minute), KeyUsages: []x509.ExtKeyUsage{usage}})
		if (err == nil) != valid {
			t.Errorf("usage %d: %v", usage, err)
		}
	}
	if want := now.AddDate(1, 0, 0); !pair.Leaf.NotAfter.Equal(want) {
		t.Errorf("it ends at %s, want %s", pair.Leaf.NotAfter, want)
	}

	pin, err := Pin(caPEM)
	if want := fmt.Sprintf("sha256:%x", sha256.Sum256(authority.certificate.RawSubjectPublicKeyInfo)); pin != want || err != nil {
		t.Errorf("the pin is %q, %v; want %q", pin, err, want)
	}
}

func TestSelfSignedNamesTheNode(t *testing.T) {
	certificate, key, err := SelfSigned("demo-worker", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		t.Fatal(err)
	}
	if err := pair.Leaf.VerifyHostname("demo-worker"); err != nil {
		t.Error(err)
	}
}

func TestSigningKeyIsAnRSAPair(t *testing.T) {
	made, err := NewKey()
	if err != nil {
		t.Fatal(err)
	}
	pair, err := SigningPair(made)
	if err != nil {
		t.Fatal(err)
	}
	key, err := keyutil.ParsePrivateKeyPEM(pair.Private)
	if err != nil {
		t.Fatal(err)
	}
	keys, err := keyutil.ParsePublicKeysPEM(pair.Public)
	if err != nil {
		t.Fatal(err)
	}
	if signer, ok := key.(*rsa.PrivateKey); !ok || !signer.PublicKey.Equal(keys[0]) {
		t.Errorf("got a %T, or a public key that is not its own", key)
	}
}

func TestAheadGivesEachKeyOnce(t *testing.T) {
	var made atomic.Int32
	next := Ahead(t.Context(), 5, func() (crypto.Signer, error) {
		made.Add(1)
		_, key, err := ed25519.GenerateKey(nil)
		return key, err
	})
	seen := map[string]bool{}
	for range 7 {
		key, err := next()
		if err != nil {
			t.Fatal(err)
		}
		seen[fmt.Sprint(key.Public())] = true
	}
	if len(seen) != 7 || made.Load() != 7 {
		t.Errorf("7 calls gave %d different keys, of %d that were made", len(seen), made.Load())
	}
}
