package yamldoc

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
)

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// toText returns data as UTF-8 with Unix line ends and no byte order mark.
func toText(data []byte) (string, []Fault) {
	if order, ok := utf16Order(data); ok {
		decoded, err := encoding.UTF16(order, encoding.UseBOM).NewDecoder().Bytes(data)
		if err != nil || len(data)%2 != 0 {
			return "", []Fault{{Message: "the file is damaged UTF-16; save it as UTF-8"}}
		}
		data = decoded
	}
	text := newlines.Replace(strings.TrimLeft(string(data), "\ufeff"))

	// The parser refuses these too, but without a line.
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) {
			return "", []Fault{{number, "this line is not UTF-8; save the file as UTF-8"}}
		}
		if strings.ContainsFunc(line, isForbidden) {
			return "", []Fault{{number, "this line has a control character, which YAML does not allow"}}
		}
	}
	return FromJSON(text), nil
}

// utf16Order recognises UTF-16 by its byte order mark or, without one, by the
// zero half of a first character that is ASCII.
func utf16Order(data []byte) (order encoding.Endianness, ok bool) {
	switch {
	case len(data) < 2:
		return order, false
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		return encoding.LittleEndian, true
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		return encoding.BigEndian, true
	}
	return order, false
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
