//go:build !unix

// Package interrupt lets a command and its children clean up when the command's context ends.
package interrupt

import "os/exec"

// OnCancel leaves the interrupt to the console, which sends it to all of the command's processes.
func OnCancel(command *exec.Cmd) {
	command.Cancel = func() error { return nil }
}
