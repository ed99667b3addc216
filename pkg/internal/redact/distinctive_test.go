package redact_test

import (
	"testing"

	"github.com/kjoin/kjoin/pkg/internal/redact"
)

func TestASecretIsHiddenInEachForm(t *testing.T) {
	secrets := redact.Distinctive([]string{`a"b<c`, "first\nfirst line\n", "on"})
	got := redact.String(`a"b<c a\"b<c a\"b\u003cc a%22b%3Cc first line on`, secrets...)
	if want := "REDACTED REDACTED REDACTED REDACTED REDACTED on"; got != want {
		t.Errorf("got %q", got)
	}
}
