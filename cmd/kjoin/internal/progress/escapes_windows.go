package progress

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableEscapes turns on ANSI escape sequences, which consoles have since Windows 10.
func enableEscapes(terminal *os.File) bool {
	var mode uint32
	console := windows.Handle(terminal.Fd())
	return windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
