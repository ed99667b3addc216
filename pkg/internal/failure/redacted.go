package failure

import (
	"errors"

	"github.com/kjoin/kjoin/pkg/internal/redact"
)

// Redacted returns an error that hides some secrets, and whatever looks like one. It returns nil for nil.
func Redacted(err error, secrets ...string) error {
	if err == nil {
		return nil
	}
	failed := Describe(err)
	if text := failed.Err.Error(); redact.String(text, secrets...) != text {
		failed.Err = redactedError{failed.Err, redact.String(text, secrets...)}
		return failed
	}
	return err
}

// redactedError matches what another error matches, but does not unwrap to it.
type redactedError struct {
	err  error
	text string
}

func (e redactedError) Error() string        { return e.text }
func (e redactedError) Is(target error) bool { return errors.Is(e.err, target) }
