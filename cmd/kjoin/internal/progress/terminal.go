package progress

import (
	"bytes"
	"io"
	"os"
	"runtime"

	"github.com/vbauerster/cupwriter"
	"golang.org/x/term"
)

// asTerminal returns out if lines can be redrawn on it, or else nil.
func asTerminal(out io.Writer) *os.File {
	file, ok := out.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return nil
	}
	// The pseudo-terminals of some CI systems have no size.
	if width, height := sizeOf(file); width < 2 || height < 2 {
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

func wantsColour() bool {
	// The old Windows console prints escape sequences as text.
	return os.Getenv("NO_COLOR") == "" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
}

// mpb erases the last frame with eraseBelow. From the top left corner, tmux takes
// that as a request to save the screen, and fills its history with frames. So
// eraseAside clears the line, and erases the rest from the second column. It also
// returns the cursor from behind the echo of a ^C.
const (
	eraseBelow = "\x1b[J"
	eraseAside = "\r\x1b[K\x1b[C\x1b[J\r"
)

// console is mpb's own writer for a terminal, but for the way it erases.
func console(terminal *os.File) *cupwriter.Writer {
	w := cupwriter.New(eraser{terminal}, false)
	w.SetTermFd(int(terminal.Fd()))
	return w
}

type eraser struct{ terminal io.Writer }

func (e eraser) Write(frame []byte) (int, error) {
	if _, err := e.terminal.Write(bytes.Replace(frame, []byte(eraseBelow), []byte(eraseAside), 1)); err != nil {
		return 0, err
	}
	return len(frame), nil
}
