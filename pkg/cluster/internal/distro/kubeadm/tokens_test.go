package kubeadm

import "testing"

func TestCheckToken(t *testing.T) {
	for token, valid := range map[string]bool{
		"":                          true,
		"abc123.0123456789abcdef":   true,
		"ABC123.0123456789abcdef":   false,
		"abc123-0123456789abcdef":   false,
		"abc123.0123456789abcde":    false,
		"xabc123.0123456789abcdef":  false,
		"abc123.0123456789abcdef\n": false,
	} {
		if err := checkToken(token); (err == nil) != valid {
			t.Errorf("%q: got %v", token, err)
		}
	}
}
