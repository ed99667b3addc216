//go:build unix

package signals

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"testing"
)

func TestAnIgnoredHangupIsNoInterrupt(t *testing.T) {
	defer signal.Reset(syscall.SIGHUP)
	// The test itself may run under nohup.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	if got := Interrupts(); !slices.Equal(got, []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}) {
		t.Errorf("got %v", got)
	}
	signal.Ignore(syscall.SIGHUP)
	if got := Interrupts(); !slices.Equal(got, []os.Signal{os.Interrupt, syscall.SIGTERM}) {
		t.Errorf("as under nohup, got %v", got)
	}
}
