//go:build linux

package node_test

import (
	"slices"
	"testing"
)

func TestAStoppedSandboxKeepsNoContainer(t *testing.T) {
	const listed = `CONTAINER  IMAGE  CREATED  STATE  NAME  ATTEMPT  POD ID  POD
late       f806  1 second ago  Running  app  0  aaaaaaaaaaaaa  gone
starting   f806  1 second ago  Created  app  0  aaaaaaaaaaaaa  gone
ended      f806  1 second ago  Exited   app  0  aaaaaaaaaaaaa  gone
other      f806  1 second ago  Running  app  0  bbbbbbbbbbbbb  stays
`
	s := newSandbox(t, "scripts/sandboxes")
	removals := make(chan int, 2)
	removals <- 1 // containerd refuses while the container starts
	removals <- 0
	s.standIn("crictl", func(c call) (string, int) {
		if slices.Contains(c.args, "rm") {
			return "", <-removals
		}
		return listed, 0
	})
	const request = "stop aaaaaaaaaaaaaaaa\n"
	equal(t, "the answers", "error \nok \n", s.startWithInput(request+request, "sandboxes").wantExit(0))
	s.wantEntries("crictl stop ", "crictl stop --timeout 0 late", "crictl stop --timeout 0 late")
	s.wantEntries("crictl rm", "crictl rm starting", "crictl rm starting")
}
