package nodeimage

import (
	"os/exec"
	"syscall"
)

// withChildren makes a command's interrupt reach its children too, as a terminal's would.
func withChildren(command *exec.Cmd) *exec.Cmd {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	return command
}
