//go:build e2e

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"testing"
	"time"

	"github.com/kjoin/kjoin/test/internal/harness"
)

const (
	registryPassword = "open-sesame-4711"
	// registryUsers has the bcrypt hash of registryPassword.
	registryUsers  = "ci:$2b$04$abcdefghijklmnopqrstuuo6bT7LAS3oDMO8ApB/N/H/clbsiEgqi\n"
	registryConfig = `version: 0.1
storage: {filesystem: {rootdirectory: /tmp/registry}}
auth: {htpasswd: {realm: test, path: /settings/users}}
http:
  addr: ":5000"
  tls: {certificate: /settings/registry.pem, key: /settings/registry.key}
`
)

// selfSigned makes a certificate that is its own CA, and writes it to FILE.pem and FILE.key.
func selfSigned(t *testing.T, cli harness.CLI, file, host string) tls.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: host}, DNSNames: []string{host}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	harness.Check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	harness.Check(t, err)
	cli.WriteFile(t, file+".pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	cli.WriteFile(t, file+".key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	return tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key}
}

// privateRegistry wants TLS and a password, and holds the probe's image as probe:v1.
type privateRegistry struct {
	// host is its name and port on any network that the container joins.
	container, host string
}

// startPrivateRegistry leaves the registry's CA in registry.pem.
func startPrivateRegistry(t *testing.T, cli harness.CLI) privateRegistry {
	t.Helper()
	name := harness.Name("private")
	selfSigned(t, cli, "registry", name)
	cli.WriteFile(t, "users", registryUsers)
	cli.WriteFile(t, "registry.yaml", registryConfig)
	t.Cleanup(func() { harness.TryDocker("rm", "--force", "--volumes", name) })
	harness.Docker(t, "run", "--detach", "--pull=never", "--name", name, "--publish", "127.0.0.1::5000", "--volume", cli.Dir+":/settings:ro",
		"--entrypoint", "registry", cli.RegistryImages(t)[0], "serve", "/settings/registry.yaml")

	published, logins := harness.Docker(t, "port", name, "5000/tcp"), t.TempDir()
	image := tagged(t, harness.ProbeImage(t), published+"/probe:v1")
	harness.Eventually(t, harness.Patience, func() error {
		if result := harness.TryDocker("--config", logins, "login", "--username", "ci", "--password", registryPassword, published); result.Code != 0 {
			return errors.New(result.Stderr)
		}
		return nil
	})
	harness.Contains(t, harness.TryDocker("--config", t.TempDir(), "push", image).Stderr, "no basic auth credentials")
	harness.Docker(t, "--config", logins, "push", image)
	return privateRegistry{container: name, host: name + ":5000"}
}

// tagged gives an image a further name until the test ends.
func tagged(t *testing.T, image, name string) string {
	t.Helper()
	harness.Docker(t, "tag", image, name)
	t.Cleanup(func() { harness.TryDocker("image", "rm", name) })
	return name
}
