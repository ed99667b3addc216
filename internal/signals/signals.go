// Package signals says which signals ask a program to undo its work and exit.
package signals

import (
	"os"
	"os/signal"
	"syscall"
)

// Interrupts returns SIGINT, SIGTERM and SIGHUP, which a closing terminal sends. Under nohup, it leaves SIGHUP out.
func Interrupts() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}
