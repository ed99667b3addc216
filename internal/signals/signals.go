// Package signals says which signals ask a program to undo its work and exit.
package signals

import (
	"os"
	"os/signal"
	"syscall"
)

// Interrupts includes SIGHUP, which a closing terminal sends, unless nohup has asked for it to be ignored.
func Interrupts() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}
