package containerd

import (
	"fmt"
	"regexp"

	"github.com/pelletier/go-toml/v2"

	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// plainSetting is a line such as name = 'text', with no escapes needed.
var plainSetting = regexp.MustCompile(`(?m)^(\w+ = )'([^'"\\\n]*)'$`)

// encode writes config.toml. Strings get double quotes in place of the
// encoder's single ones, since scripts in the node and users' scripts look for
// lines such as snapshotter = "overlayfs".
func encode(tree patch.Object) ([]byte, error) {
	text, err := toml.Marshal(tree)
	if err != nil {
		return nil, fmt.Errorf("containerd's config after its patches: %w", err)
	}
	return plainSetting.ReplaceAll(text, []byte(`$1"$2"`)), nil
}
