package patch

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// ParseTOML returns the tree of a containerd merge patch.
func ParseTOML(text string) (Object, error) {
	tree := Object{}
	if err := toml.Unmarshal([]byte(text), &tree); err != nil {
		reason := strings.TrimPrefix(err.Error(), "toml: ")
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := located.Position()
			return nil, fmt.Errorf("toml: line %d: %s", line, reason)
		}
		return nil, fmt.Errorf("toml: %s", reason)
	}
	if tooDeep(tree, maxDepth) {
		return nil, errTooDeep
	}
	if version, set := tree["version"]; set {
		if _, ok := version.(int64); !ok {
			return nil, errors.New("version must be a whole number")
		}
	}
	// TOML has dates and infinities, which JSON lacks.
	return Convert[Object](tree)
}
