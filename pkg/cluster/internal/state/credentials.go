package state

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/config"
)

// PasswordVariables maps a registry's host to the environment variable that its password was read from.
type PasswordVariables map[string]string

// PasswordVariablesOf returns the passwordEnv names in a config that is not resolved yet. cfg may be nil.
func PasswordVariablesOf(cfg *config.Cluster) PasswordVariables {
	if cfg == nil {
		return nil
	}
	variables := PasswordVariables{}
	for _, registry := range cfg.Registries {
		if registry.PasswordEnv != "" {
			variables[strings.ToLower(registry.Host)] = registry.PasswordEnv
		}
	}
	return variables
}

// For returns the variable for a host's password. A password that came from no variable
// gets one that is named after the host, such as KJOIN_PASSWORD_GHCR_IO.
func (v PasswordVariables) For(host string) string {
	letterOrDigit := func(r rune) rune {
		if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}
	return cmp.Or(v[host], "KJOIN_PASSWORD_"+strings.Map(letterOrDigit, strings.ToUpper(host)))
}

// Registries returns the config's registries, with each login that a mirror's URL holds moved to
// an entry for the mirror's host. Nodes pull the same way with either form.
func (r *Record) Registries() []config.Registry {
	all := slices.Clone(r.Config.Registries)
	for i, registry := range r.Config.Registries {
		all[i].Mirrors = slices.Clone(registry.Mirrors)
		for j, text := range registry.Mirrors {
			mirror, err := url.Parse(text)
			if err != nil {
				continue
			}
			password, _ := mirror.User.Password()
			if password == "" || mirror.User.Username() == "" {
				continue
			}
			all[i].Mirrors[j], _ = SplitLogin(text)
			at := slices.IndexFunc(all, func(other config.Registry) bool { return other.Host == mirror.Host })
			if at < 0 {
				at = len(all)
				all = append(all, config.Registry{Host: mirror.Host, PlainHTTP: mirror.Scheme == "http"})
			}
			all[at].Username, all[at].Password = mirror.User.Username(), password
		}
	}
	return all
}

// Logins returns the registries that have a user name.
func (r *Record) Logins() []config.Registry {
	return slices.DeleteFunc(r.Registries(), func(registry config.Registry) bool { return registry.Username == "" })
}

// urlLogin matches a URL up to its host. A proxy's URL may lack the scheme.
var urlLogin = regexp.MustCompile(`^([a-zA-Z0-9]+://)?(.*)@`)

// SplitLogin returns a URL without its user name and password, and those as the URL spells them.
func SplitLogin(url string) (without, login string) {
	match := urlLogin.FindStringSubmatch(url)
	if match == nil {
		return url, ""
	}
	return match[1] + url[len(match[0]):], match[2]
}

// WithoutLogins returns the proxies without their user names and passwords.
func (p Proxy) WithoutLogins() Proxy {
	p.HTTP, _ = SplitLogin(p.HTTP)
	p.HTTPS, _ = SplitLogin(p.HTTPS)
	return p
}
