// Package redact hides secrets in text that is about to be shown.
package redact

import (
	"regexp"
	"strings"
)

// Placeholder stands in for a secret. It needs no quotes in YAML or a URL.
const Placeholder = "REDACTED"

// secretWords end the names of keys whose values are secret.
const secretWords = `password|passwd|token|secret|authorization|credentials|(?:certificate|api|access|private)[-_]?key` //nolint:gosec // names, not values

var (
	secretKey  = regexp.MustCompile(`(?i)(?:^auth|` + secretWords + `)$`)
	assignment = regexp.MustCompile(`(?i)((?:\bauth|` + secretWords + `)["']?[ \t]*[=:][ \t]*(?:(?:bearer|basic) +)?)("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\s"']+)`)
	// boolean spares a list of feature gates, such as "SomeToken=true,Other=false".
	boolean = regexp.MustCompile(`^(?:true|false)(?:,|$)`)
	// yamlValue is how the YAML parsers quote a value that they cannot read.
	yamlValue  = regexp.MustCompile("(?s)`.*`|anchor '.*'")
	userInfo   = regexp.MustCompile(`(://)[^\s/]+@`)
	privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`)
)

// URLs hides the credentials of each URL in text. The user name goes too,
// since a token often stands in its place.
func URLs(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return userInfo.ReplaceAllString(text, "${1}"+Placeholder+"@")
}

// PrivateKeys hides each PEM private key in text.
func PrivateKeys(text string) string { return privateKey.ReplaceAllString(text, Placeholder) }

// Text hides what looks like a secret in text of no known syntax.
func Text(text string) string {
	return assignment.ReplaceAllStringFunc(URLs(PrivateKeys(text)), func(match string) string {
		parts := assignment.FindStringSubmatch(match)
		if parts == nil || boolean.MatchString(parts[2]) {
			return match
		}
		return parts[1] + Placeholder
	})
}

// Message hides, in a parser's message about source, the secrets of source.
// The source does not parse, so they can only be found by their looks.
func Message(message, source string) string {
	for _, match := range assignment.FindAllStringSubmatch(source, -1) {
		// Replacing a shorter one would garble the message and tell more than it hid.
		if secret := strings.Trim(match[2], `"'*&!,[]{}`); len(secret) >= 4 {
			message = strings.ReplaceAll(message, secret, Placeholder)
		}
	}
	return URLs(yamlValue.ReplaceAllString(message, "a value"))
}
