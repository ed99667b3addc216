// Package redact takes secrets out of text that people may paste or upload.
package redact

import (
	"bytes"
	"regexp"
)

const mark = "REDACTED"

// patterns each keep their first group and lose the rest of the match.
var patterns = []*regexp.Regexp{
	// A bootstrap token; its first half is a public name.
	regexp.MustCompile(`(\b[a-z0-9]{6}\.)[a-z0-9]{16}\b`),
	// A JSON web token.
	regexp.MustCompile(`()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}`),
	regexp.MustCompile(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----).*?-----END [A-Z ]*PRIVATE KEY-----`),
	// A setting of YAML, TOML, JSON or Go's own printing.
	regexp.MustCompile(`(?i)((?:password|\b(?:auth|identitytoken|token-secret|client-key-data|certificateKey|authorization))\\*["']?\s*[:=]\s*\[?\\*["']?(?:(?:Basic|Bearer) )?)[^\s"'\\,}{]+`),
}

var urlPassword = regexp.MustCompile(`(\b[a-z][a-z0-9+]*://)[^/\s"']+@`)

// Bytes returns text without keys, tokens, passwords and the given secrets.
func Bytes(text []byte, secrets ...string) []byte {
	for _, secret := range secrets {
		if secret != "" {
			text = bytes.ReplaceAll(text, []byte(secret), []byte(mark))
		}
	}
	for _, pattern := range patterns {
		text = pattern.ReplaceAll(text, []byte("${1}"+mark))
	}
	return urlPassword.ReplaceAll(text, []byte("${1}"+mark+"@"))
}

// String is Bytes for a string.
func String(text string, secrets ...string) string { return string(Bytes([]byte(text), secrets...)) }
