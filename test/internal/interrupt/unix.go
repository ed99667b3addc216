//go:build unix

// Package interrupt lets a command and its children clean up when the command's context ends.
package interrupt

import (
	"os/exec"
	"syscall"
)

// OnCancel interrupts the command's whole process group, since neither Ginkgo nor make passes the signal on.
func OnCancel(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGINT) }
}
