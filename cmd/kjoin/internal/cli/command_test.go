package cli

import (
	"io"
	"strings"
	"testing"
)

func TestRestartIsNotTakenForRestore(t *testing.T) {
	for _, line := range []string{"kjoin restart", "kjoin restart cluster --name a", "kjoin help restart"} {
		var stderr strings.Builder
		program := Program{Stdout: io.Discard, Stderr: &stderr, Getenv: func(string) string { return "" }}
		code := program.Run(t.Context(), strings.Fields(line))
		if said := stderr.String(); code != 2 || !strings.Contains(said, `"stop" and then "start"`) || strings.Contains(said, "restore") {
			t.Errorf("%s: exit code %d: %s", line, code, said)
		}
	}
}
