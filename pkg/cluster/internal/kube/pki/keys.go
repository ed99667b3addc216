package pki

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"runtime"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/kjoin/kjoin/pkg/node"
)

// KeySource returns a new key at each call.
type KeySource func() (crypto.Signer, error)

// KeyedNode is a node with a source of RSA keys that were made ahead, which saves actions.Init a second.
type KeyedNode struct {
	node.Node
	NewKey KeySource
}

// NewKey returns a key of kubeadm's default kind, which every client reads. It takes tens of milliseconds.
func NewKey() (crypto.Signer, error) { return rsa.GenerateKey(rand.Reader, 2048) }

// Ahead makes some keys in the background, on all cores but one, and returns a source that gives them out.
// A caller that comes early helps with the rest.
func Ahead(ctx context.Context, count int, source KeySource) KeySource {
	keys, pending := make([]KeySource, count), make(chan KeySource, count)
	for i := range keys {
		keys[i] = sync.OnceValues(source)
	}
	// The workers start from the end, so that they and the caller meet.
	for i := range keys {
		pending <- keys[count-1-i]
	}
	close(pending)
	for range min(count, max(1, runtime.GOMAXPROCS(0)-1)) {
		go func() {
			for key := range pending {
				if ctx.Err() != nil {
					return
				}
				// The caller gets the error.
				_, _ = key()
			}
		}()
	}
	var taken atomic.Int64
	return func() (crypto.Signer, error) {
		if i := int(taken.Add(1)) - 1; i < count {
			return keys[i]()
		}
		return source()
	}
}

// Pair is a certificate or a public key, and its private key, both as PEM.
type Pair struct{ Public, Private []byte }

// SigningPair returns a key as the pair that signs service account tokens.
func SigningPair(key crypto.Signer) (Pair, error) {
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return Pair{}, err
	}
	private, err := keyutil.MarshalPrivateKeyToPEM(key)
	return Pair{pem.EncodeToMemory(&pem.Block{Type: keyutil.PublicKeyBlockType, Bytes: public}), private}, err
}

// Reissue returns a certificate like an old one in all but its key and its issuer. A nil issuer means self-signed.
func Reissue(old *x509.Certificate, key crypto.Signer, issuer *Authority) (Pair, error) {
	template := *old
	template.PublicKey, template.SignatureAlgorithm = key.Public(), x509.UnknownSignatureAlgorithm
	template.SerialNumber, template.SubjectKeyId, template.AuthorityKeyId = nil, nil, nil
	if issuer == nil {
		issuer = &Authority{certificate: &template, key: key}
	}
	certificate, err := sign(&template, issuer.certificate, key.Public(), issuer.key)
	if err != nil {
		return Pair{}, err
	}
	private, err := keyutil.MarshalPrivateKeyToPEM(key)
	return Pair{certificate, private}, err
}

// Leaf returns the first certificate in a PEM file.
func Leaf(file []byte) (*x509.Certificate, error) {
	chain, err := cert.ParseCertsPEM(file)
	if err != nil {
		return nil, err
	}
	return chain[0], nil
}
