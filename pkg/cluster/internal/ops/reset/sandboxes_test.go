package reset

import (
	"bufio"
	"net"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

// sentRequests is a connection that keeps what is written to it.
type sentRequests struct {
	net.Conn
	text strings.Builder
}

func (s *sentRequests) Write(data []byte) (int, error) { return s.text.Write(data) }

func TestEverySandboxOfAPodThatIsGoneIsStopped(t *testing.T) {
	const listed = `{"items": [{"id": "ready", "state": "SANDBOX_READY", "metadata": {"uid": "gone"}}, ` +
		`{"id": "stopped", "state": "SANDBOX_NOTREADY", "metadata": {"uid": "gone"}}, ` +
		`{"id": "other", "state": "SANDBOX_READY", "metadata": {"uid": "stays"}}]}`
	sent := new(sentRequests)
	s := sandboxes{nodes: []*nodeRuntime{{
		connect: func() (net.Conn, error) { return sent, nil },
		answers: bufio.NewReader(strings.NewReader("ok gone stays\nok " + listed + "\nok \n")),
		pods:    map[types.UID]string{}, stopped: map[types.UID]bool{},
	}}}
	if err := s.list(); err != nil {
		t.Fatal(err)
	}
	if err := s.stopAllBut(map[types.UID]bool{"stays": true}); err != nil {
		t.Fatal(err)
	}
	if got, want := sent.text.String(), "pods\nbar gone\nstop ready stopped\n"; got != want {
		t.Errorf("the requests are %q, want %q", got, want)
	}
}
