package containerd

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/kjoin/kjoin/pkg/config"
)

const (
	hostsFile = "hosts.toml"
	caFile    = "ca.crt"
)

// endpoint is the top of a hosts.toml file, or one mirror in it.
type endpoint struct {
	Server       string   `toml:"server,omitempty"`
	Capabilities []string `toml:"capabilities,omitempty"`
	CA           string   `toml:"ca,omitempty"`
	DialTimeout  string   `toml:"dial_timeout,omitempty"`
	// Client holds one pair of a certificate and its key.
	Client       [][]string `toml:"client,omitempty"`
	SkipVerify   bool       `toml:"skip_verify,omitempty"`
	OverridePath bool       `toml:"override_path,omitempty"`
}

// withTLS adds what patches set for a host. Given any of that, containerd tries TLS even on an http URL.
func (r *renderer) withTLS(settings endpoint, url, host string) endpoint {
	if tls := r.tls[host]; !strings.HasPrefix(url, "http:") {
		settings.CA, settings.SkipVerify = cmp.Or(tls.CA, settings.CA), tls.SkipVerify
		if tls.Cert != "" {
			settings.Client = [][]string{{tls.Cert, tls.Key}}
		}
	}
	return settings
}

func (r *renderer) addHostFiles(of registry) error {
	if strings.Trim(of.Host, ".") == "" || strings.Contains(of.Host, "/") {
		return fmt.Errorf("registry %q: want a host name, with its port if any", of.Host)
	}
	if r.out.HostFiles == nil {
		r.out.HostFiles = map[string][]byte{}
	}
	if of.CA != "" {
		r.out.HostFiles[of.Host+"/"+caFile] = []byte(of.CA)
	}
	text, err := toml.Marshal(r.withTLS(endpoint{Server: of.server, CA: caPath(of.Registry)}, of.server, apiHost(of.Host)))
	if err != nil {
		return err
	}
	if len(of.mirrors) == 0 {
		// containerd 1.6 drops a file that lacks this table.
		text = append(text, "\n[host]\n"...)
	}
	// The order of the tables is the order of the mirrors, and the encoder
	// sorts a map. So each mirror is encoded alone, without the [host] header.
	for _, m := range of.mirrors {
		settings := endpoint{Capabilities: []string{"pull", "resolve"}, CA: m.ca, DialTimeout: m.dialTimeout, OverridePath: m.exactPath}
		if m.downloadsOnly {
			settings.Capabilities = []string{"pull"}
		}
		settings = r.withTLS(settings, m.url, m.host)
		table, err := toml.Marshal(map[string]map[string]endpoint{"host": {m.url: settings}})
		if err != nil {
			return err
		}
		text = fmt.Appendf(text, "\n%s", strings.TrimPrefix(string(table), "[host]\n"))
	}
	r.out.HostFiles[of.Host+"/"+hostsFile] = text
	return nil
}

// caPath returns where a registry's CA is in a node, or "" if it has none.
func caPath(of config.Registry) string {
	if of.CA == "" {
		return ""
	}
	return path.Join(HostsDir, of.Host, caFile)
}

// mirror is one of a registry's mirrors.
type mirror struct {
	// url has no credentials, since containerd ignores them there.
	url, host string
	user      *url.Userinfo
	// ca is a path in the node, or empty.
	ca string
	// dialTimeout is empty for containerd's default.
	dialTimeout string
	// exactPath says that the URL's path is the root of the registry's API, with no /v2 to add.
	exactPath bool
	// downloadsOnly says that the mirror is not asked what a tag means.
	downloadsOnly bool
}

func mirrorsOf(of config.Registry) []mirror {
	var all []mirror
	for _, text := range of.Mirrors {
		m := mirror{url: text}
		if parsed, err := url.Parse(text); err == nil {
			m.host, m.user, parsed.User = parsed.Host, parsed.User, nil
			m.url = parsed.String()
		}
		all = append(all, m)
	}
	return all
}

// mirrorCA returns the mirror's own CA if it is listed as a registry, or else the CA of the registry that it mirrors.
func (r *renderer) mirrorCA(host string, of config.Registry) string {
	for _, other := range r.Cluster.Registries {
		if other.Host == host && other.CA != "" {
			return caPath(other)
		}
	}
	return caPath(of)
}
