package containerd

import (
	"cmp"
	"maps"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/internal/patch"
	"github.com/kjoin/kjoin/pkg/config"
)

const (
	usualHostsDir = "/etc/containerd/certs.d"

	// Image names say docker.io, but pulls go to another host.
	dockerHub    = "docker.io"
	dockerHubAPI = "registry-1.docker.io"
)

// registry says how to pull the images whose names start with Host.
type registry struct {
	config.Registry
	// server is the URL that is tried after the mirrors.
	server string
}

func (r *renderer) registries() []registry {
	var all []registry
	for _, each := range r.Cluster.Registries {
		scheme := "https://"
		if each.PlainHTTP {
			scheme = "http://"
		}
		all = append(all, registry{Registry: each, server: scheme + apiHost(each.Host)})
	}
	if local := r.LocalRegistry; local != nil {
		hosts := []string{local.Host}
		if _, port, err := net.SplitHostPort(local.Host); err == nil {
			hosts = append(hosts, "localhost:"+port, "127.0.0.1:"+port)
		}
		for _, host := range hosts {
			if !slices.ContainsFunc(all, func(other registry) bool { return other.Host == host }) {
				all = append(all, registry{Registry: config.Registry{Host: host}, server: local.Endpoint})
			}
		}
	}
	return all
}

func apiHost(host string) string {
	if host == dockerHub {
		return dockerHubAPI
	}
	return host
}

// addRegistries completes the patched config's registry table.
func (r *renderer) addRegistries() error {
	table := r.registryTable()
	registries := r.registries()
	for _, each := range registries {
		if each.Username != "" || each.Password != "" {
			// hosts.toml has no place for credentials.
			auth := patch.Object{"username": each.Username, "password": each.Password}
			patch.Set(table, auth, "configs", apiHost(each.Host), "auth")
		}
		if err := r.addHostFiles(each); err != nil {
			return err
		}
	}
	if usesOldStyle(table) {
		r.addMirrors(table, registries)
		return nil
	}
	dirs := strings.Split(cmp.Or(patch.Get[string](table, "config_path"), usualHostsDir), ":")
	if len(registries) > 0 && !slices.Contains(dirs, HostsDir) {
		dirs = append(dirs, HostsDir)
	}
	table["config_path"] = strings.Join(dirs, ":")
	if len(dirs) > 1 && patch.Get[patch.Value](r.tree, "plugins", imagesPlugin, "use_local_image_pull") == nil {
		// The transfer service, which pulls from containerd 2.1 on, takes the
		// list for one folder. This key has no name under criPlugin, and
		// versions that lack it ignore it.
		patch.Set(r.tree, true, "plugins", imagesPlugin, "use_local_image_pull")
	}
	return nil
}

// registryTable returns the registry table, which it makes if no patch has.
func (r *renderer) registryTable() patch.Object {
	table := patch.Get[patch.Object](r.tree, "plugins", criPlugin, "registry")
	if table == nil {
		// containerd 2 lets criPlugin's table replace this one whole, which
		// would undo a patch that uses the newer name.
		table = maps.Clone(patch.Get[patch.Object](r.tree, "plugins", imagesPlugin, "registry"))
	}
	if table == nil {
		table = patch.Object{}
	}
	patch.Set(r.tree, table, "plugins", criPlugin, "registry")
	return table
}

// usesOldStyle reports whether a patch set something that containerd refuses
// beside config_path.
func usesOldStyle(table patch.Object) bool {
	configs := patch.Get[patch.Object](table, "configs")
	return len(patch.Get[patch.Object](table, "mirrors")) > 0 ||
		slices.ContainsFunc(patch.Keys(configs), func(host string) bool { return patch.Get[patch.Object](configs, host, "tls") != nil })
}

// addMirrors expresses the registries without config_path.
func (r *renderer) addMirrors(table patch.Object, registries []registry) {
	if dir, _ := patch.Take(table, "config_path").(string); dir != "" {
		r.warnf("containerd refuses registry.config_path beside registry.mirrors or registry.configs.*.tls, "+
			"so %s is not read; move those settings to hosts.toml files there", dir)
	}
	for _, each := range registries {
		endpoints := patch.Get[patch.List](table, "mirrors", each.Host, "endpoint")
		for _, url := range append(slices.Clone(each.Mirrors), each.server) {
			if !slices.Contains(endpoints, patch.Value(url)) {
				endpoints = append(endpoints, url)
			}
			if each.CA != "" {
				patch.Set(table, caPath(each), "configs", hostOf(url), "tls", "ca_file")
			}
		}
		patch.Set(table, endpoints, "mirrors", each.Host, "endpoint")
		if each.CA != "" {
			r.warnf("a containerd patch sets registry.mirrors or registry.configs.*.tls, and containerd 2 then ignores the ca of registry %s; "+
				"list it under caCertificates too", each.Host)
		}
	}
}

func hostOf(url string) string {
	if _, rest, found := strings.Cut(url, "://"); found {
		url = rest
	}
	host, _, _ := strings.Cut(url, "/")
	return host
}

func caPath(of registry) string { return path.Join(HostsDir, of.Host, caFile) }
