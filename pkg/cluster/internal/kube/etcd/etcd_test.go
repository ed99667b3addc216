package etcd

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

const (
	health = "/health"
	list   = "/v3/cluster/member/list --data {}"
	// The gateway writes 64-bit IDs as strings, and omits empty fields.
	members = `{"header":{"member_id":"1"},"members":[
		{"ID":"18446744073709551615","name":"a","peerURLs":["https://10.0.0.2:2380"],"clientURLs":["https://10.0.0.2:2379"]},
		{"ID":"2","name":"b","peerURLs":["https://10.0.0.3:2380"]},
		{"ID":"3","peerURLs":["https://10.0.0.4:2380"],"isLearner":true}]}`
	refused = `{"code":14,"message":"etcdserver: unhealthy cluster"}`
)

func remove(id string) string { return `/v3/cluster/member/remove --data {"ID":"` + id + `"}` }

// exchange is a request that the client must make, as curl's arguments from the path on, and its result.
type exchange struct {
	request, reply string
	err            error
}

// fakeNode implements only Run.
type fakeNode struct {
	node.Node
	run func(node.Command) error
}

func (n fakeNode) Run(_ context.Context, command node.Command) error { return n.run(command) }

func newClient(run func(node.Command) error) Client {
	return Client{Node: fakeNode{run: run}, Address: netip.MustParseAddr("fd00::2"), CA: "/ca", Cert: "/cert", Key: "/key"}
}

// expecting returns a client that must make exactly these requests, in order.
func expecting(t *testing.T, exchanges ...exchange) Client {
	t.Cleanup(func() {
		if len(exchanges) > 0 {
			t.Errorf("requests not made: %v", exchanges)
		}
	})
	return newClient(func(command node.Command) error {
		_, request, _ := strings.Cut(strings.Join(command.Args, " "), "--noproxy * --cacert /ca --cert /cert --key /key https://[fd00::2]:2379")
		if len(exchanges) == 0 || request != exchanges[0].request {
			t.Fatalf("ran %q, want the first of %v", command.Args, exchanges)
		}
		next := exchanges[0]
		exchanges = exchanges[1:]
		_, err := io.WriteString(command.Stdout, next.reply)
		return errors.Join(err, next.err)
	})
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	var got string
	if err != nil {
		got = err.Error()
	}
	if got != want {
		t.Errorf("got error %q, want %q", got, want)
	}
}

func TestMembers(t *testing.T) {
	got, err := expecting(t, exchange{request: list, reply: members}).Members(t.Context())
	wantError(t, err, "")
	want := []Member{
		{ID: "18446744073709551615", Name: "a", PeerURLs: []string{"https://10.0.0.2:2380"}},
		{ID: "2", Name: "b", PeerURLs: []string{"https://10.0.0.3:2380"}},
		{ID: "3", PeerURLs: []string{"https://10.0.0.4:2380"}, IsLearner: true},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestMemberAt(t *testing.T) {
	addresses := []netip.Addr{netip.MustParseAddr("10.0.0.2"), netip.MustParseAddr("fd00::2")}
	for peers, want := range map[string]bool{
		"https://10.0.0.2:2380":       true,
		"https://[fd00:0::2]:2380":    true,
		"://bad https://10.0.0.2:123": true,
		"https://10.0.0.20:2380":      false,
		"https://etcd:2380":           false,
		"":                            false,
	} {
		if got := (Member{PeerURLs: strings.Fields(peers)}).At(addresses); got != want {
			t.Errorf("%q: got %t, want %t", peers, got, want)
		}
	}
}

func TestCheck(t *testing.T) {
	for name, tc := range map[string]struct {
		reply string
		err   error
		want  string
	}{
		"healthy":       {reply: `{"health":"true","reason":""}`},
		"unhealthy":     {reply: `{"health":"false","reason":"RAFT NO LEADER"}`, want: "etcd is not healthy: RAFT NO LEADER"},
		"gateway error": {reply: refused, want: "etcdserver: unhealthy cluster"},
		"not JSON":      {reply: "Not Found", want: `etcd answered "Not Found"`},
		"curl fails":    {err: &node.ExitError{Code: 7, Output: "curl: (7) refused"}, want: "etcd does not answer: curl: (7) refused"},
		"node is gone":  {err: errors.New("no such container"), want: "no such container"},
	} {
		t.Run(name, func(t *testing.T) {
			wantError(t, expecting(t, exchange{health, tc.reply, tc.err}).Check(t.Context()), tc.want)
		})
	}
}

func notA(m Member) bool { return m.Name != "a" }

func TestTryRemove(t *testing.T) {
	listed := exchange{request: list, reply: members}
	for name, tc := range map[string]struct {
		match     func(Member) bool
		exchanges []exchange
		want      string
	}{
		"only matching members": {notA, []exchange{listed, {remove("2"), "{}", nil}, {remove("3"), "{}", nil}}, ""},
		"no match":              {func(Member) bool { return false }, []exchange{listed}, ""},
		"listing fails":         {notA, []exchange{{list, refused, nil}}, "etcdserver: unhealthy cluster"},
		"stops at a refusal":    {notA, []exchange{listed, {remove("2"), refused, nil}}, "etcdserver: unhealthy cluster"},
	} {
		t.Run(name, func(t *testing.T) {
			wantError(t, expecting(t, tc.exchanges...).TryRemove(t.Context(), tc.match), tc.want)
		})
	}
}

func TestRemoveListsAgainAfterARefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := expecting(t,
			exchange{list, members, nil}, exchange{remove("2"), "{}", nil}, exchange{remove("3"), refused, nil},
			exchange{list, `{"members":[{"ID":"1","name":"a"},{"ID":"3"}]}`, nil}, exchange{remove("3"), "{}", nil})
		wantError(t, client.Remove(t.Context(), notA), "")
	})
}

func TestRemoveReportsTheLastRefusalAtItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), RetryPause+time.Millisecond)
		defer cancel()
		client := expecting(t, exchange{list, "", errors.New("first")}, exchange{list, refused, nil})
		wantError(t, client.Remove(ctx, notA), "context deadline exceeded: etcdserver: unhealthy cluster")
	})
}

func TestForceSingleMember(t *testing.T) {
	var ran []string
	var result error
	client := newClient(func(command node.Command) error {
		ran = command.Args
		return result
	})
	wantError(t, client.ForceSingleMember(t.Context()), "")
	if !slices.Equal(ran, nodefs.Script("etcd-force-single-member", client.curl(health)...)) {
		t.Errorf("ran %q", ran)
	}
	result = errors.New("no etcd process")
	wantError(t, client.ForceSingleMember(t.Context()), "restart etcd as a single member: no etcd process")
}
