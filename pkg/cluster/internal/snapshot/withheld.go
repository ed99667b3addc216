package snapshot

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/kjoin/kjoin/pkg/internal/containerd"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// A snapshot keeps the credentials of the host in one file, which is never exported.

// privateName is the Manifest with those credentials. A snapshot that has none lacks the file.
const privateName = "private.json"

// withheld returns the files that are left out of each node's, because they hold
// credentials of the host or what follows from those. A restore writes them anew.
func (m *Manifest) withheld() []string {
	if len(credentialsOf(m.Record)) == 0 {
		return nil
	}
	paths := []string{nodefs.Record, nodefs.Containerd}
	if len(m.Record.Logins()) == 0 {
		return paths
	}
	// The path of a pull cache is a hash of its login.
	for _, registry := range m.Record.Config.Registries {
		paths = append(paths, path.Join(nodefs.RegistryHosts, registry.Host, "hosts.toml"))
	}
	return append(paths, containerd.ConfigFile)
}

// public returns the Manifest without the proxy's login, and with a variable's name in place of each password.
func (m *Manifest) public() *Manifest {
	public, record, cfg := *m, *m.Record, *m.Record.Config
	public.Record, record.Config = &record, &cfg
	record.Proxy, record.EarlierProxies = record.Proxy.WithoutLogins(), nil
	cfg.Registries = m.Record.Registries()
	for i, registry := range cfg.Registries {
		if registry.Password != "" {
			cfg.Registries[i].Password, cfg.Registries[i].PasswordEnv = "", record.PasswordVariables.For(registry.Host)
		}
	}
	public.Containers = slices.Clone(m.Containers)
	for i, c := range public.Containers {
		public.Containers[i].Containerd = containerd.SetPasswords(c.Containerd, record.Logins())
	}
	return &public
}

func (w workspace) writeManifest(ctx context.Context, m *Manifest) error {
	write := func(name string, m *Manifest) error {
		data, err := json.MarshalIndent(m, "", "  ")
		if err != nil {
			return err
		}
		return w.script(ctx, bytes.NewReader(data), nil, "write", name)
	}
	if err := write(manifestName, m.public()); err != nil || len(credentialsOf(m.Record)) == 0 {
		return err
	}
	return write(privateName, m)
}

func (w workspace) readManifest(ctx context.Context, architecture string) (*Manifest, error) {
	data, err := w.read(ctx, privateName)
	if errors.Is(err, fs.ErrNotExist) {
		data, err = w.read(ctx, manifestName)
	}
	if err != nil {
		return nil, err
	}
	return parseManifest(data, architecture)
}
