// Package redact hides secrets in text that people may paste or upload: errors,
// exported logs and the output of --dry-run.
package redact

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Placeholder replaces a secret. It needs no quotes in YAML or a URL.
const Placeholder = "REDACTED"

// String hides the given secrets, and whatever looks like one, in text of any syntax.
func String(text string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, Placeholder)
		}
	}
	return hide(text, rules...)
}

// Values returns the secrets that String would hide in a text, so that they can be hidden
// elsewhere too. It leaves out variables, paths, and values short enough to occur by chance.
func Values(text string) (values []string) {
	for _, s := range find(text, rules) {
		if value := strings.TrimRight(text[s.start:s.end], ";,]}"); len(value) >= 6 && value[0] != '$' && value[0] != '/' {
			values = append(values, value)
		}
	}
	return values
}

// Distinctive returns what to give String of some Secrets' values: each line of each, also as a logger
// would escape it, and the longest first.
// It leaves out what is short enough to occur by chance, since hiding that would garble a text and so reveal it.
func Distinctive(values []string) (secrets []string) {
	for _, value := range values {
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= 4 {
				inGo := strconv.Quote(line)
				inJSON, _ := json.Marshal(line) // any text can be encoded
				secrets = append(secrets, line, inGo[1:len(inGo)-1], string(inJSON[1:len(inJSON)-1]), url.QueryEscape(line))
			}
		}
	}
	slices.Sort(secrets)
	slices.SortStableFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return slices.Compact(secrets)
}

// Bytes is String for a byte slice.
func Bytes(text []byte, secrets ...string) []byte { return []byte(String(string(text), secrets...)) }

// URLs hides only the credentials of URLs, with the user name, which is often a token.
func URLs(text string) string { return hide(text, urlRule) }

// PrivateKeys hides only PEM private keys.
func PrivateKeys(text string) string { return privateKey.ReplaceAllString(text, Placeholder) }

// quotedByParser matches a value that a YAML parser quotes in an error.
var quotedByParser = regexp.MustCompile("(?s)`.*`|anchor '.*'")

// Message hides the secrets of source in a parser's error message about source.
func Message(message, source string) string {
	for _, s := range find(source, rules) {
		// Replacing a very short secret would garble the message, and so reveal it.
		if secret := strings.Trim(source[s.start:s.end], `"'*&!,[]{}`); len(secret) >= 4 {
			message = strings.ReplaceAll(message, secret, Placeholder)
		}
	}
	return URLs(quotedByParser.ReplaceAllString(message, "a value"))
}

func hide(text string, rules ...rule) string {
	var out strings.Builder
	done := 0
	for _, s := range find(text, rules) {
		if s.start >= done {
			out.WriteString(text[done:s.start])
			out.WriteString(Placeholder)
		}
		done = max(done, s.end)
	}
	return out.String() + text[done:]
}

// span is the position of a secret in a text.
type span struct{ start, end int }

// find returns the secrets in order. They may overlap.
func find(text string, rules []rule) (found []span) {
	// strings.ToLower would change the offsets of text that is not ASCII.
	folded := []byte(text)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	lower := string(folded)
	for _, r := range rules {
		for _, keyword := range r.keywords {
			for at := 0; ; {
				i := strings.Index(lower[at:], keyword)
				if i < 0 {
					break
				}
				s := r.match(text, at+i)
				if s.end > 0 {
					found = append(found, s)
				}
				at = max(at+i+len(keyword), s.end)
			}
		}
	}
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	return found
}
