package yamldoc

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// toText returns data as UTF-8 with Unix line ends and no byte order mark.
func toText(data []byte) (string, []Fault) {
	data, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", []Fault{{Message: "the file is damaged UTF-16; save it as UTF-8"}}
	}
	text := newlines.Replace(string(data))

	// The parser refuses these too, but gives no line number.
	number := 0
	for line := range strings.Lines(text) {
		number++
		switch {
		case strings.Contains(line, "\x00"):
			return "", []Fault{{number, "this line has a NUL byte, as in a binary file, UTF-32, or UTF-16 without a byte order mark; save the file as UTF-8"}}
		case !utf8.ValidString(line):
			return "", []Fault{{number, "this line is not UTF-8; save the file as UTF-8"}}
		case strings.ContainsFunc(line, isForbidden):
			return "", []Fault{{number, "this line has a control character, which YAML does not allow"}}
		}
	}
	return FromJSON(text), nil
}

func isForbidden(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\u0085'
}

var jsonEscape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)

// FromJSON rewrites what JSON allows and the YAML parser does not: a tab
// before the first brace, an escaped slash, and a surrogate pair. Text that is
// not JSON comes back as it is.
func FromJSON(text string) string {
	if !json.Valid([]byte(text)) {
		return text
	}
	text = strings.ReplaceAll(text, "\t", " ")
	return jsonEscape.ReplaceAllStringFunc(text, func(escape string) string {
		var plain string
		if (escape == `\/` || len(escape) > 2) && json.Unmarshal([]byte(`"`+escape+`"`), &plain) == nil {
			return plain
		}
		return escape
	})
}
