package config

import (
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decodeScalar sets out from n, or says what is wrong. It never quotes n: an
// indentation mistake can put a password anywhere.
func decodeScalar(n *yaml.Node, out reflect.Value) (problem string) {
	kind := out.Kind()
	switch {
	case kind == reflect.Slice:
		return `must be a list, each item after "- ", not ` + shape(n)
	case kind == reflect.Struct, kind == reflect.Map:
		return `must be a mapping of "key: value" lines, not ` + shape(n)
	case n.Kind != yaml.ScalarNode && kind == reflect.String:
		return "must be text, not " + shape(n) + `; put it in quotes, or below a "|" if it has several lines`
	case n.Kind != yaml.ScalarNode:
		return "must be a single value, not " + shape(n)
	case !strings.HasPrefix(n.ShortTag(), "!!"), n.ShortTag() == "!!binary":
		return "has a YAML tag that kjoin does not read; put quotes around text that starts with !"
	case kind == reflect.String:
		// As written, so that version 1.30 does not become 1.3.
		out.SetString(n.Value)
		return ""
	case kind == reflect.Bool:
		return decodeBool(n.Value, out)
	default:
		return decodeInt(n.Value, out)
	}
}

// decodeBool takes YAML 1.1's spellings as well, as kind does.
func decodeBool(text string, out reflect.Value) (problem string) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "y", "on":
		out.SetBool(true)
	case "false", "no", "n", "off":
		out.SetBool(false)
	default:
		return "must be true or false"
	}
	return ""
}

var leadingZero = regexp.MustCompile(`^[-+]?0[0-7_]{2,}$`)

func decodeInt(text string, out reflect.Value) (problem string) {
	text = strings.TrimSpace(text)
	if leadingZero.MatchString(text) {
		return "has a leading zero, which makes it octal in YAML; write it without"
	}
	number, err := strconv.ParseInt(text, 0, 32)
	if err != nil {
		// Generators write 8080.0, and kind takes it.
		float, err := strconv.ParseFloat(text, 64)
		if err != nil || float != math.Trunc(float) {
			return "must be a whole number"
		}
		if math.Abs(float) > math.MaxInt32 {
			return "is out of range"
		}
		number = int64(float)
	}
	out.SetInt(number)
	return ""
}

func shape(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	default:
		return "a single value"
	}
}
