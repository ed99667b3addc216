package diagnose

import (
	"regexp"
	"slices"
	"strings"
)

var (
	errorLine  = regexp.MustCompile(`^[EF][0-9]{4} |^Error|^error|^panic|^containerd: |level=fatal|"level":"(fatal|panic)"|flag provided`)
	klogHeader = regexp.MustCompile(`^[EF][0-9]{4} [^\]]*\] `)
)

// summarize returns a program's last three error lines, since a usage text or a
// stack trace may follow them. If there are none, it returns the last five lines.
func summarize(output []string) string {
	var errorLines []string
	for _, line := range output {
		if !errorLine.MatchString(line) {
			continue
		}
		// Without klog's timestamp, an error that every restart repeats is shown once.
		if message := klogHeader.ReplaceAllString(line, ""); message != "" {
			errorLines = append(errorLines, message)
		}
	}
	if len(errorLines) > 0 {
		return strings.Join(last(slices.Compact(errorLines), 3), "\n")
	}
	whole := strings.TrimSpace(strings.Join(output, "\n"))
	return strings.Join(last(strings.Split(whole, "\n"), 5), "\n")
}

func last(lines []string, count int) []string { return lines[max(0, len(lines)-count):] }
