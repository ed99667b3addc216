package progress

import (
	"io"
	"os"

	"golang.org/x/term"
)

// asTerminal returns out if lines can be redrawn on it, or else nil.
func asTerminal(out io.Writer) *os.File {
	file, ok := out.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return nil
	}
	// The pseudo-terminals of some CI systems have no size.
	if width, height := sizeOf(file); width < 2 || height < 2 || !enableEscapes(file) {
		return nil
	}
	return file
}

// sizeOf returns zeros for a file that is not a terminal.
func sizeOf(file *os.File) (width, height int) {
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0, 0
	}
	return width, height
}
