package redact

import "github.com/pelletier/go-toml/v2"

// TOML hides the secrets in a TOML document, which stays valid. Text without
// secrets is returned unchanged, and text that does not parse is hidden whole.
func TOML(text string) string {
	var document map[string]any
	if toml.Unmarshal([]byte(text), &document) != nil {
		return Placeholder
	}
	// Writing the document again also drops its comments, which may hold secrets.
	var walk tomlWalk
	walk.visit(document, false)
	if !walk.changed && String(text) == text {
		return text
	}
	out, err := toml.Marshal(document)
	if err != nil {
		return Placeholder
	}
	return string(out)
}

type tomlWalk struct{ changed bool }

// visit returns value without its secrets. A patch has no schema, hence any.
func (w *tomlWalk) visit(value any, secret bool) any {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			value[key] = w.visit(child, secretKey.MatchString(key))
		}
	case []any:
		for i, item := range value {
			value[i] = w.visit(item, secret)
		}
	case string:
		safe := String(value)
		if secret && !harmless.MatchString(value) {
			safe = Placeholder
		}
		w.changed = w.changed || safe != value
		return safe
	case int64, float64:
		if secret {
			w.changed = true
			return Placeholder
		}
	}
	return value
}
