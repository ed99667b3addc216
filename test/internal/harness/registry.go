package harness

import (
	"archive/tar"
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

// The login of a private Registry.
const (
	RegistryUser     = "ci"
	RegistryPassword = "open-sesame-4711"
)

const (
	// registryUsers has the bcrypt hash of RegistryPassword.
	registryUsers  = RegistryUser + ":$2b$04$abcdefghijklmnopqrstuuo6bT7LAS3oDMO8ApB/N/H/clbsiEgqi\n"
	registryConfig = `version: 0.1
storage: {filesystem: {rootdirectory: /tmp/registry}}
http:
  addr: ":5000"
`
	privateConfig = `  tls: {certificate: /settings/registry.pem, key: /settings/registry.key}
auth: {htpasswd: {realm: test, path: /settings/users}}
`
)

// SelfSigned makes a certificate that is its own CA, and writes it to FILE.pem and FILE.key.
func (c CLI) SelfSigned(t testing.TB, file string, hosts ...string) tls.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: hosts[0]}, DNSNames: hosts, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	for _, host := range hosts {
		if address := net.ParseIP(host); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	Check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	Check(t, err)
	c.WriteFile(t, file+".pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	c.WriteFile(t, file+".key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	return tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key}
}

// Registry is an image registry in a container of the test's own.
type Registry struct {
	// Host is its name and port on any network that Container joins, and Published its address on the loopback.
	Container, Host, Published string
	// logins is the docker command's config folder.
	logins string
}

// StartRegistry runs a registry until the test ends, and then removes its pull caches too. A
// private one wants TLS and a login, and leaves its CA in registry.pem.
func (c CLI) StartRegistry(t testing.TB, private bool) Registry {
	t.Helper()
	name, settings := Name("registry"), registryConfig
	if private {
		c.SelfSigned(t, "registry", name)
		c.WriteFile(t, "users", registryUsers)
		settings += privateConfig
	}
	c.WriteFile(t, name+".yaml", settings)
	image := c.RegistryImages(t)[0]
	t.Cleanup(func() {
		TryDocker("rm", "--force", "--volumes", name)
		RemovePullCaches(name)
	})
	Docker(t, "run", "--detach", "--pull=never", "--name", name, "--publish", "127.0.0.1::5000", "--volume", c.Dir+":/settings:ro",
		"--entrypoint", "registry", image, "serve", "/settings/"+name+".yaml")
	r := Registry{Container: name, Host: name + ":5000", Published: Docker(t, "port", name, "5000/tcp"), logins: t.TempDir()}
	Eventually(t, Patience, func() error {
		if result := TryDocker("--config", r.logins, "login", "--username", RegistryUser, "--password", RegistryPassword, r.Published); result.Code != 0 {
			return errors.New(result.Stderr)
		}
		return nil
	})
	return r
}

// Push puts one of the engine's images in the registry, under a name such as probe:v1.
func (r Registry) Push(t testing.TB, image, name string) {
	t.Helper()
	Docker(t, "tag", image, r.Published+"/"+name)
	defer TryDocker("image", "rm", r.Published+"/"+name)
	Docker(t, "--config", r.logins, "push", r.Published+"/"+name)
}

// PushNew pushes an image whose one layer has size random bytes, which no node has yet.
func (r Registry) PushNew(t testing.TB, name string, size int) {
	t.Helper()
	r.Push(t, RandomImage(t, size), name)
}

// RandomImage returns a new image in the engine, whose one layer has a size and cannot be compressed.
func RandomImage(t testing.TB, size int) string {
	t.Helper()
	var archive bytes.Buffer
	data, writer := make([]byte, size), tar.NewWriter(&archive)
	_, _ = rand.Read(data)
	headerErr := writer.WriteHeader(&tar.Header{Name: "data", Mode: 0o644, Size: int64(size)})
	_, err := writer.Write(data)
	Check(t, errors.Join(headerErr, err, writer.Close()))
	image := "kjoin.invalid/" + Name("random")
	command := exec.Command("docker", "import", "-", image)
	command.Stdin = &archive
	if result := run(command); result.Code != 0 {
		t.Fatalf("docker import: %s", result.Stderr)
	}
	t.Cleanup(func() { TryDocker("image", "rm", image) })
	return image
}

// Downloads counts the blobs of a repository that the registry has sent.
func (r Registry) Downloads(t testing.TB, repository string) int {
	t.Helper()
	line := regexp.MustCompile(`"GET /v2/` + regexp.QuoteMeta(repository) + `/blobs/sha256:\S+ HTTP/\S+" 20[06] `)
	return len(line.FindAllString(Docker(t, "logs", r.Container), -1))
}

// PullCaches returns the volumes of the pull caches of a host, which is spelled as in their names.
func PullCaches(host string) []string {
	return strings.Fields(TryDocker("volume", "ls", "--quiet", "--filter", "label=io.kjoin.pull-cache", "--filter", "name=kjoin-pull-cache-"+host+"-").Stdout)
}

// RemovePullCaches removes them.
func RemovePullCaches(host string) {
	for _, volume := range PullCaches(host) {
		TryDocker("volume", "rm", volume)
	}
}

// AwaitPullCaches waits until a number of the cluster's caches listen.
func (c *Cluster) AwaitPullCaches(t testing.TB, count int) {
	t.Helper()
	Eventually(t, Patience, func() error {
		result := TryDocker("exec", c.Node("pull-cache"), "busybox", "netstat", "-ltn")
		if len(regexp.MustCompile(`:5\d{3} `).FindAllString(result.Stdout, -1)) < count {
			return errors.New(result.Stdout + result.Stderr + TryDocker("logs", "--tail", "40", c.Node("pull-cache")).Stdout)
		}
		return nil
	})
}
