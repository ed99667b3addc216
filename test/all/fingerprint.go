package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// fingerprint sums up what a suite's result depends on: its script, its variables, and each file
// of the checkout that git does not ignore. A commit alone does not change it.
func fingerprint(s suite) (string, error) {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q\n", s.script)
	for _, variable := range slices.Sorted(slices.Values(os.Environ())) {
		name, value, _ := strings.Cut(variable, "=")
		if value != "" && (strings.HasPrefix(name, "KJOIN_") || slices.Contains(s.variables, name)) {
			fmt.Fprintf(sum, "%q\n", variable)
		}
	}
	listed, err := exec.Command("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").Output()
	if err != nil {
		return "", fmt.Errorf("list the source with git ls-files: %w; run this in a clone", err)
	}
	paths := strings.FieldsFuncSeq(string(listed), func(r rune) bool { return r == 0 })
	for _, path := range slices.Sorted(paths) {
		info, err := os.Stat(path)
		// git lists a file that was deleted, and a clone within this one.
		if errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
			continue
		}
		if err != nil {
			return "", err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(sum, "%q %v %x\n", path, info.Mode(), sha256.Sum256(data))
	}
	return fmt.Sprintf("%x\n", sum.Sum(nil)), nil
}
