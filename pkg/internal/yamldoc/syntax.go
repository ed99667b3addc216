package yamldoc

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	parserError   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	tabIndent     = regexp.MustCompile(`^[ -]*\t`)
)

// explain turns the parser's error into faults that say what to change.
func explain(err error, text string) []Fault {
	parts := parserError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // no line gives 0
	message := parts[2]

	// The parser names the anchor, which may be a password that starts with *.
	if anchor := unknownAnchor.FindStringSubmatch(message); anchor != nil {
		before, _, _ := strings.Cut(text, "*"+anchor[1])
		return []Fault{{
			strings.Count(before, "\n") + 1,
			"this alias has no anchor above it; put quotes around text that starts with *",
		}}
	}
	if strings.Contains(message, "tab character") || strings.Contains(message, "cannot start any token") {
		if faults := findTabs(text, line); faults != nil {
			return faults
		}
	}
	if faults := findPasted(text, line); faults != nil {
		return faults
	}
	// The parser leaves the number out on the first line.
	return []Fault{{max(line, 1), "not valid YAML, here or just below: " + message}}
}

// findTabs lists the lines from start on that are indented with a tab. Past
// the first, only a tab in the first column counts: after spaces it may be
// part of a script or a patch.
func findTabs(text string, start int) []Fault {
	var faults []Fault
	number := 0
	for line := range strings.Lines(text) {
		number++
		if number >= start && (line[0] == '\t' || faults == nil && tabIndent.MatchString(line)) {
			faults = append(faults, Fault{number, "this line is indented with a tab; YAML needs spaces"})
		}
	}
	return faults
}

// findPasted looks for leftovers of copying from a web page. It searches around
// the parser's line number, which is often off by one.
func findPasted(text string, near int) []Fault {
	number := 0
	for line := range strings.Lines(text) {
		if number++; number < near-2 || number > near+1 {
			continue
		}
		switch start := strings.TrimLeft(line, " "); {
		case strings.HasPrefix(start, "```"):
			return []Fault{{number, "this line is a Markdown code fence; remove it"}}
		case strings.HasPrefix(start, "//"):
			return []Fault{{number, "a comment starts with #, not //"}}
		case strings.HasPrefix(start, "\u00a0"), strings.Contains(start, ":\u00a0"):
			return []Fault{{number, "this line has a no-break space (U+00A0); YAML needs plain spaces"}}
		}
	}
	return nil
}
