//go:build !linux

package nodeimage

import "os/exec"

// withChildren matters only where images are built from packages, which is Linux.
func withChildren(command *exec.Cmd) *exec.Cmd { return command }
