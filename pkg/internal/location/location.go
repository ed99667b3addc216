// Package location tells apart the paths, URLs and names by which a config refers to its stack.
package location

import (
	"path/filepath"
	"slices"
	"strings"
)

// IsURL reports whether a text is a URL of any scheme.
func IsURL(text string) bool { return strings.Contains(text, "://") }

// IsArchive reports whether the name of an image or a chart is a path, by how it starts or ends.
func IsArchive(name string) bool {
	if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~") || strings.HasPrefix(name, "/") || filepath.IsAbs(name) {
		return true
	}
	// An image's tag may end in anything.
	return !strings.Contains(name, ":") && slices.Contains([]string{".tar", ".gz", ".tgz"}, strings.ToLower(filepath.Ext(name)))
}

// Shown returns a path, or a URL without its query, which may hold a token.
func Shown(text string) string {
	if IsURL(text) {
		text, _, _ = strings.Cut(text, "?")
	}
	return text
}
