//go:build !linux

package stack

import (
	"os"
	"os/exec"
)

// Only Linux can tie a command and a file to this process.

func endWithParent(*exec.Cmd) {}

func pathWhileOpen(file *os.File) string { return file.Name() }
