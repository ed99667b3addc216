package containerd

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/pelletier/go-toml/v2"

	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// plainLine is a table's header or a setting whose quoted parts need no escapes.
var plainLine = regexp.MustCompile(`(?m)^(?:[^'"\\\n]*'[^'"\\\n]*')+[^'"\\\n]*$`)

// encode writes config.toml. Strings and keys get double quotes in place of the encoder's single ones,
// since scripts look for lines such as snapshotter = "overlayfs" and [plugins."io.containerd.grpc.v1.cri"].
func encode(tree patch.Object) ([]byte, error) {
	text, err := toml.Marshal(tree)
	if err != nil {
		return nil, fmt.Errorf("containerd's config after its patches: %w", err)
	}
	requote := func(line []byte) []byte { return bytes.ReplaceAll(line, []byte("'"), []byte(`"`)) }
	return plainLine.ReplaceAllFunc(text, requote), nil
}
