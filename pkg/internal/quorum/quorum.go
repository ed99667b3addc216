// Package quorum describes how many failures etcd tolerates.
package quorum

import "fmt"

// Warning says that an even count of control planes adds no fault tolerance.
// It is empty for an odd count.
func Warning(count int) string {
	if count < 2 || count%2 != 0 {
		return ""
	}
	tolerated, noun := count/2-1, "failures"
	if tolerated == 1 {
		noun = "failure"
	}
	return fmt.Sprintf("%d control planes tolerate %d %s, the same as %d", count, tolerated, noun, count-1)
}
