// Package process tells whether the command that made a Docker object still runs.
package process

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"syscall"
)

// ID names a process. Both fields are stored in labels.
type ID struct {
	// Space is the machine and the PID namespace in which Pid means something.
	Space, Pid string
}

// Self returns this process's ID.
func Self() ID {
	host, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return ID{Space: host + " " + namespace, Pid: strconv.Itoa(os.Getpid())}
}

// Local reports whether this process can see the other.
func (id ID) Local() bool { return id.Space == Self().Space }

// Ended reports whether the process is known to have ended, which only a local one can be.
func (id ID) Ended() bool {
	if !id.Local() {
		return false
	}
	pid, _ := strconv.Atoi(id.Pid)
	found, err := os.FindProcess(pid)
	if err != nil {
		return true
	}
	defer found.Release() //nolint:errcheck // nothing was changed
	return runtime.GOOS != "windows" && errors.Is(found.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
