package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"github.com/docker/cli/cli/connhelper"
	"github.com/docker/docker/client"
	"github.com/docker/go-connections/tlsconfig"
)

// docker is the Engine that talks to a real daemon.
type docker struct {
	api  *client.Client
	host string
}

// Open connects to the engine that the docker command would use, or to host
// when that is not empty.
func Open(ctx context.Context, host string) (Engine, error) {
	target, err := findTarget(host)
	if err != nil {
		return nil, err
	}
	options, err := target.options()
	if err != nil {
		return nil, fmt.Errorf("the Docker engine at %s: %w", target.Host, err)
	}
	api, err := client.NewClientWithOpts(append(options, client.WithVersionFromEnv())...)
	if err != nil {
		return nil, fmt.Errorf("the Docker engine at %s: %w", target.Host, err)
	}
	d := &docker{api: api, host: target.Host}
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, ErrUnreachable)
	defer cancel()
	// No one API version suits both Docker 20.10 and 29.
	ping, err := api.Ping(ctx)
	if errors.Is(context.Cause(ctx), ErrUnreachable) {
		err = client.ErrorConnectionFailed(target.Host) //nolint:staticcheck // the only way to make one
	}
	if err != nil {
		return nil, d.explain(err)
	}
	api.NegotiateAPIVersionPing(ping)
	return d, nil
}

func (d *docker) Close() error { return d.api.Close() }

// target is where an engine listens, and how to trust it.
type target struct {
	Host          string
	SkipTLSVerify bool
	// tlsDir holds a context's ca.pem, cert.pem and key.pem. It is empty outside a context.
	tlsDir string
}

// findTarget follows the docker command's order: DOCKER_HOST, DOCKER_CONTEXT,
// the current context. Docker's client library knows only the first, and Docker
// Desktop, Colima and rootless engines rely on the last.
func findTarget(host string) (target, error) {
	if host == "" {
		host = os.Getenv(client.EnvOverrideHost)
	}
	if host != "" {
		return target{Host: host}, nil
	}
	name := os.Getenv("DOCKER_CONTEXT")
	if name == "" {
		var settings struct {
			CurrentContext string `json:"currentContext"`
		}
		if err := readJSON(filepath.Join(configDir(), "config.json"), &settings); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return target{}, err
		}
		name = settings.CurrentContext
	}
	if name == "" || name == "default" {
		return target{Host: client.DefaultDockerHost}, nil
	}
	sum := sha256.Sum256([]byte(name))
	id := hex.EncodeToString(sum[:])
	var meta struct{ Endpoints struct{ Docker target } }
	if err := readJSON(filepath.Join(configDir(), "contexts", "meta", id, "meta.json"), &meta); err != nil {
		return target{}, fmt.Errorf("the Docker context %q: %w", name, err)
	}
	found := meta.Endpoints.Docker
	found.tlsDir = filepath.Join(configDir(), "contexts", "tls", id, "docker")
	return found, nil
}

func configDir() string {
	if dir := os.Getenv("DOCKER_CONFIG"); dir != "" {
		return dir
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".docker")
}

func readJSON[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil || len(data) == 0 {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (t target) options() ([]client.Opt, error) {
	ssh, err := connhelper.GetConnectionHelper(t.Host)
	if err != nil {
		return nil, err
	}
	if ssh != nil {
		return []client.Opt{client.WithHost(ssh.Host), client.WithDialContext(ssh.Dialer)}, nil
	}
	// A context may do without TLS. DOCKER_TLS_VERIFY asks for it, with or without files.
	optional := t.tlsDir != "" && !t.SkipTLSVerify
	if t.tlsDir == "" {
		if os.Getenv(client.EnvTLSVerify) == "" || os.Getenv(client.EnvOverrideCertPath) != "" {
			return []client.Opt{client.WithTLSClientConfigFromEnv(), client.WithHost(t.Host)}, nil
		}
		t.tlsDir = configDir()
	}
	existing := func(name string) string {
		path := filepath.Join(t.tlsDir, name)
		if _, err := os.Stat(path); err != nil {
			return ""
		}
		return path
	}
	files := tlsconfig.Options{
		CAFile: existing("ca.pem"), CertFile: existing("cert.pem"), KeyFile: existing("key.pem"),
		InsecureSkipVerify: t.SkipTLSVerify,
	}
	if files.CAFile == "" && files.CertFile == "" && optional {
		return []client.Opt{client.WithHost(t.Host)}, nil
	}
	config, err := tlsconfig.Client(files)
	if err != nil {
		return nil, err
	}
	secure := &http.Client{Transport: &http.Transport{TLSClientConfig: config}, CheckRedirect: client.CheckRedirect}
	return []client.Opt{client.WithHTTPClient(secure), client.WithHost(t.Host)}, nil
}
