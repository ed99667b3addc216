package stack

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// endWithParent has the kernel end a command if kjoin is killed.
func endWithParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

// pathWhileOpen returns a path by which a child reads a temporary file. The file goes when kjoin does, however it ends.
func pathWhileOpen(file *os.File) string {
	path := fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd())
	if _, err := os.Stat(path); err != nil || os.Remove(file.Name()) != nil {
		return file.Name()
	}
	return path
}
