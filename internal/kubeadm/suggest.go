package kubeadm

import (
	"fmt"
	"strings"
)

// didYouMean names the choice that word is a likely slip for, as the end of a
// sentence, or is empty.
func didYouMean(word string, choices []string) string {
	best, limit := "", max(1, min(3, len(word)/3))
	for _, choice := range choices {
		if len(word) > len(choice)+limit {
			continue
		}
		if edits := editDistance(strings.ToLower(word), strings.ToLower(choice)); edits <= limit {
			best, limit = choice, edits-1
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %s?", best)
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
