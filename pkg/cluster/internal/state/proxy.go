package state

import "regexp"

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
