package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"github.com/docker/cli/cli/context/store"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/client"
	"github.com/docker/go-connections/tlsconfig"
)

// Client talks to one daemon. Each package that uses it declares an interface of the calls that it needs.
// A label argument is "key" or "key=value". Removing what is already gone succeeds.
type Client struct {
	api  *client.Client
	host string
	// podman says that the daemon is Podman's Docker-compatible service.
	podman bool
	// blindCopies says that the copy calls may not see the folders and files that a container has from the host.
	blindCopies bool
	// stoppedDocker becomes Info.StoppedDocker.
	stoppedDocker string
	contexts      *contexts
}

// Open connects to the engine that the docker command would use, or to host when that
// is not empty. If nothing names an engine and no Docker answers, it tries Podman.
func Open(ctx context.Context, host string) (*Client, error) {
	target, err := findTarget(host)
	if err != nil {
		return nil, err
	}
	d, err := dial(ctx, target)
	switch {
	case err == nil:
		return d, nil
	case target.isDefault && errors.Is(err, ErrUnreachable) && !errors.Is(err, errNoPermission):
		return orPodman(ctx, target.Host, err)
	}
	return nil, err
}

func dial(ctx context.Context, target target) (*Client, error) {
	options, err := target.options()
	if err != nil {
		return nil, fmt.Errorf("the Docker engine at %s: %w", target.Host, err)
	}
	api, err := client.NewClientWithOpts(append(options, client.WithVersionFromEnv())...)
	if err != nil {
		return nil, fmt.Errorf("the Docker engine at %s: %w", target.Host, err)
	}
	d := &Client{api: api, host: target.Host}
	d.contexts = &contexts{opened: d, byName: map[string]*connection{}}
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, ErrUnreachable)
	defer cancel()
	// The API version is negotiated, because Docker 20.10 and 29 have none in common.
	ping, err := d.ping(ctx)
	if err != nil {
		return nil, err
	}
	api.NegotiateAPIVersionPing(ping)
	if d.podman, err = d.isPodman(ctx, ping); err != nil || os.Getenv("WSL_DISTRO_NAME") == "" {
		return d, err
	}
	info, err := d.Info(ctx)
	d.blindCopies = info.IsRancherOnWSL()
	return d, err
}

// ping expects a ctx that runs out with ErrUnreachable.
func (d *Client) ping(ctx context.Context) (types.Ping, error) {
	ping, err := d.api.Ping(ctx)
	if errors.Is(context.Cause(ctx), ErrUnreachable) {
		err = client.ErrorConnectionFailed(d.host) //nolint:staticcheck // the client has no other constructor for this error
	}
	return ping, d.explain(err)
}

// dockerEndpoint is the name of the engine's endpoint in a Docker context.
const dockerEndpoint = "docker"

// target is an engine's address and TLS settings. The context store fills the exported fields.
type target struct {
	Host          string
	SkipTLSVerify bool
	// tlsDir holds a context's ca.pem, cert.pem and key.pem. It is empty outside a context.
	tlsDir string
	// isDefault says that nothing has named the engine.
	isDefault bool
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
	name, err := contextName()
	if err != nil || name == "" || name == "default" {
		return target{Host: client.DefaultDockerHost, isDefault: true}, err
	}
	return contextTarget(name)
}

// contextTarget returns the engine of a Docker context.
func contextTarget(name string) (target, error) {
	if name == "default" {
		return target{Host: cmp.Or(os.Getenv(client.EnvOverrideHost), client.DefaultDockerHost)}, nil
	}
	contexts := store.New(filepath.Join(configDir(), "contexts"),
		store.NewConfig(nil, store.EndpointTypeGetter(dockerEndpoint, func() any { return new(target) })))
	metadata, err := contexts.GetMetadata(name)
	if err != nil {
		return target{}, fmt.Errorf("read Docker's context store: %w", err)
	}
	found, _ := metadata.Endpoints[dockerEndpoint].(target)
	found.tlsDir = filepath.Join(contexts.GetStorageInfo(name).TLSPath, dockerEndpoint)
	return found, nil
}

// contextName does not use docker/cli's config.Load, which fails on a malformed
// registry credential that has no bearing on the context.
func contextName() (string, error) {
	if name := os.Getenv("DOCKER_CONTEXT"); name != "" {
		return name, nil
	}
	var settings struct{ CurrentContext string }
	path := filepath.Join(configDir(), "config.json")
	data, err := os.ReadFile(path)
	if len(data) > 0 {
		err = json.Unmarshal(data, &settings)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return settings.CurrentContext, nil
}

// configDir is docker/cli's config.Dir, without its process-wide cache.
func configDir() string {
	if dir := os.Getenv("DOCKER_CONFIG"); dir != "" {
		return dir
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".docker")
}

func (t target) options() ([]client.Opt, error) {
	if ssh, err := sshOptions(t.Host); ssh != nil || err != nil {
		return ssh, err
	}
	// A context without TLS files uses plain HTTP. DOCKER_TLS_VERIFY always means TLS.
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
