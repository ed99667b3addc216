package nodeimage

import "strings"

// CanPull reports whether an image's name with its digest, which may be empty, is that of a registry.
func CanPull(name string) bool { return name != "" && !strings.HasPrefix(name, repository) }

// CopyName returns a name for a base that is copied to another engine, which no other image has there.
func CopyName(layers []string) string { return repository + "copy:" + hash(layers...) }
