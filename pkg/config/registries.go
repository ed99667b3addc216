package config

import (
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

var (
	hostAndPort  = regexp.MustCompile(`^(?:[a-z0-9](?:[a-z0-9_-]*[a-z0-9])?(?:\.[a-z0-9](?:[a-z0-9_-]*[a-z0-9])?)*|\[[0-9a-f:]+\])(?::(\d{1,5}))?$`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// checkRegistries quotes no value, since hosts and URLs get pasted with credentials.
func (c *Cluster) checkRegistries(p *problems) {
	first := map[string]field{}
	for i, r := range c.Registries {
		at := field("registries").index(i)
		switch {
		case r.Host == "":
			p.addf(at.child("host"), "is required")
		case !isHostAndPort(r.Host):
			p.addf(at.child("host"), "must be a host and an optional port, such as registry.example.com:5000, with no scheme, path or credentials")
		case first[r.Host] != "":
			p.addf(at.child("host"), "is the same as the host of %s", first[r.Host])
		default:
			first[r.Host] = at
		}
		for j, mirror := range r.Mirrors {
			if !isMirrorURL(mirror) {
				p.addf(at.child("mirrors").index(j), "must be a URL such as https://mirror.example.com")
			}
		}
		r.checkCredentials(p, at)
	}
}

func isHostAndPort(text string) bool {
	parts := hostAndPort.FindStringSubmatch(text)
	if parts == nil {
		return false
	}
	port, err := strconv.ParseUint(parts[1], 10, 16)
	return parts[1] == "" || err == nil && port > 0
}

func isMirrorURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") &&
		isHostAndPort(strings.ToLower(u.Host)) && !strings.ContainsAny(text, "?# ")
}

func (r *Registry) checkCredentials(p *problems, at field) {
	hasPassword := r.Password != "" || r.PasswordEnv != ""
	switch {
	case r.Password != "" && r.PasswordEnv != "":
		p.addf(at.child("passwordEnv"), "cannot be set beside password")
	case r.PasswordEnv != "" && !variableName.MatchString(r.PasswordEnv):
		p.addf(at.child("passwordEnv"), "must be the name of an environment variable, without a $")
	}
	switch {
	case hasPassword && r.Username == "":
		p.addf(at.child("username"), "is required with a password")
	case !hasPassword && r.Username != "":
		p.addf(at.child("password"), "is required with a username, unless passwordEnv is set")
	case strings.Contains(r.Username, ":"):
		p.addf(at.child("username"), "cannot have a colon, which ends the name in HTTP authentication")
	}
}

func (c *Cluster) loadPasswords(p *problems) {
	for i := range c.Registries {
		r := &c.Registries[i]
		if r.Password != "" || !variableName.MatchString(r.PasswordEnv) {
			continue
		}
		// A name with lower-case letters may be the password itself, so it is not shown.
		variable := "the environment variable"
		if r.PasswordEnv == strings.ToUpper(r.PasswordEnv) {
			variable += " " + r.PasswordEnv
		}
		at := field("registries").index(i).child("passwordEnv")
		r.Password, r.PasswordEnv = os.Getenv(r.PasswordEnv), ""
		switch {
		case r.Password == "":
			p.addf(at, "%s is empty or not set", variable)
		case !utf8.ValidString(r.Password):
			p.addf(at, "%s is not UTF-8", variable)
		}
	}
}
