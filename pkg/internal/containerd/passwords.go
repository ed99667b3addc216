package containerd

import (
	"regexp"
	"strings"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/patch"
)

// ConfigFile is where containerd reads its settings. A node writes it at its first boot, and users edit it.
const ConfigFile = "/etc/containerd/config.toml"

var (
	tableHeader  = regexp.MustCompile(`^\s*\[`)
	loginHeader  = regexp.MustCompile(`\.configs\.["']?([^"']+)["']?\.auth\]`)
	passwordLine = regexp.MustCompile(`^(\s*)password\s*=`)
)

// SetPasswords returns the text of a ConfigFile with the passwords of some registries.
// All other lines stay as they are.
func SetPasswords(text string, registries []config.Registry) string {
	lines := map[string][]byte{}
	for _, registry := range registries {
		// A map of strings always encodes.
		lines[apiHost(registry.Host)], _ = encode(patch.Object{"password": registry.Password})
	}
	var result strings.Builder
	var replacement []byte
	for line := range strings.Lines(text) {
		if host := loginHeader.FindStringSubmatch(line); host != nil {
			replacement = lines[host[1]]
		} else if tableHeader.MatchString(line) {
			replacement = nil
		}
		if indent := passwordLine.FindStringSubmatch(line); indent != nil && replacement != nil {
			line = indent[1] + string(replacement)
		}
		result.WriteString(line)
	}
	return result.String()
}
