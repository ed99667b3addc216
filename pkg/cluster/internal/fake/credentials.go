package fake

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"sync"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
)

// authority returns the certificate and the key of every cluster's CA.
var authority = sync.OnceValues(func() ([]byte, []byte) {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), IsCA: true, BasicConstraintsValid: true, NotAfter: time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)}
	der, _ := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
})

var adminConf = sync.OnceValue(func() []byte {
	ca, _ := authority()
	data, _ := kubeconfig.Entry{Name: "kubernetes", Server: "https://api.invalid", CA: ca, Cert: []byte("cert"), Key: []byte("key")}.Marshal()
	return data
})

// newKey is quick, and the fake's kubeadm makes no key that would be replaced.
func newKey() (crypto.Signer, error) {
	_, key, err := ed25519.GenerateKey(rand.Reader)
	return key, err
}
