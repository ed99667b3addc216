package redact

import "testing"

func TestSecretsGo(t *testing.T) {
	const begin, end = "-----BEGIN EC PRIVATE KEY-----", "-----END EC PRIVATE KEY-----"
	for text, want := range map[string]string{
		"--token a1b2c3.0123456789abcdef,":                "--token a1b2c3.REDACTED,",
		"got eyJhbGciOiJSUzI1.eyJzdWIiOiJ4.c2lnbmF0dXJl":  "got REDACTED",
		begin + "\nAAAA\n" + end + " kept " + begin + end: begin + "REDACTED kept " + begin + "REDACTED",
		`password = "hunter2"`:                            `password = "REDACTED"`,
		`{"auth":"aGk=","user":"me"}`:                     `{"auth":"REDACTED","user":"me"}`,
		`msg="{\"Password\":\"hunter2\"}"`:                `msg="{\"Password\":\"REDACTED\"}"`,
		"DB_PASSWORD=hunter2 next":                        "DB_PASSWORD=REDACTED next",
		"Authorization: Bearer abc":                       "Authorization: Bearer REDACTED",
		"client-key-data: AAAA\nnext: line":               "client-key-data: REDACTED\nnext: line",
		"HTTP_PROXY=http://me:p@ss@proxy.invalid:3128/":   "HTTP_PROXY=http://REDACTED@proxy.invalid:3128/",
		"login with open sesame failed":                   "login with REDACTED failed",
	} {
		if got := String(text, "", "open sesame"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheRestStays(t *testing.T) {
	for _, text := range []string{
		"--authorization-mode=Node,RBAC",
		"https://registry.invalid/pause@sha256:0123456789abcdef",
		"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----",
		"kubelet.service: failed",
	} {
		if got := String(text, ""); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
