package quorum

import "testing"

func TestWarning(t *testing.T) {
	for count, want := range []string{
		2: "2 control planes tolerate 0 failures, the same as 1",
		4: "4 control planes tolerate 1 failure, the same as 3",
		6: "6 control planes tolerate 2 failures, the same as 5",
	} {
		if got := Warning(count); got != want {
			t.Errorf("Warning(%d) = %q, want %q", count, got, want)
		}
	}
}
