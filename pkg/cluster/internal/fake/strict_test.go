package fake

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// errorRecorder keeps the errors that would fail a test.
type errorRecorder struct {
	testing.TB
	errors []string
}

func (r *errorRecorder) Errorf(format string, args ...any) {
	r.errors = append(r.errors, fmt.Sprintf(format, args...))
}

func TestUnknownCommandFailsTheTest(t *testing.T) {
	for _, args := range [][]string{{"reboot"}, {"systemctl", "stop", "kubelet"}, {nodefs.Network}} {
		recorder := &errorRecorder{TB: t}
		w := New(recorder)
		w.Guest(engine.Spec{Name: "guest"})
		err := w.Exec(t.Context(), "guest", node.Command{Args: args}, nil)
		if err == nil || len(recorder.errors) != 1 || !strings.Contains(recorder.errors[0], args[0]) {
			t.Errorf("%q returned %v and reported %q", args, err, recorder.errors)
		}
	}
}

func TestJoinNeedsTokensThatMayDoTheirJobs(t *testing.T) {
	const discovery, login = "aaaaaa.aaaaaaaaaaaaaaaa", "bbbbbb.bbbbbbbbbbbbbbbb"
	const one, two = "token: " + discovery, "token: " + discovery + "\ntlsBootstrapToken: " + login
	signing, authenticating := kube.Grant{TTL: time.Hour, SigningOnly: true}, kube.Grant{TTL: time.Hour, AuthenticationOnly: true}
	for _, test := range []struct {
		documents        string
		discovery, login kube.Grant
		want             string
	}{
		{one, kube.Grant{TTL: time.Hour}, kube.Grant{}, "<nil>"},
		{two, signing, authenticating, "<nil>"},
		{one, signing, authenticating, "does not authenticate"},
		{two, signing, signing, "does not authenticate"},
		{two, authenticating, authenticating, "no signature"},
		{one, kube.Grant{}, kube.Grant{}, "no signature"},
	} {
		k := &cluster{tokens: map[string]token{}}
		k.grant(discovery, test.discovery)
		k.grant(login, test.login)
		w := &World{clusters: map[string]*cluster{"": k}}
		err := w.kubeadmJoin(&container{files: map[string][]byte{KubeadmConfig: []byte(test.documents)}})
		if !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
