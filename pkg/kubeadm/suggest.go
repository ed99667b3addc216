package kubeadm

import "github.com/kjoin/kjoin/pkg/internal/suggest"

// didYouMean names the choice that word is a likely slip for, as the end of a
// sentence, or is empty.
func didYouMean(word string, choices []string) string {
	if closest := suggest.Closest(word, choices); closest != "" {
		return "; did you mean " + closest + "?"
	}
	return ""
}
