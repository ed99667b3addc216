package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
)

// server is an API server that answers from a script, without a connection.
type server struct {
	mu sync.Mutex
	// answers has, for "METHOD path", a status and a YAML body for each request in
	// turn; the last repeats. Anything else is not found.
	answers map[string][]string
	// changes lists the requests other than GET, and bodies has the last of each.
	changes []string
	bodies  map[string]string
}

func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := r.Method + " " + r.URL.Path
	if r.URL.Query().Has("watch") {
		key = "WATCH " + r.URL.Path
	}
	if r.Method != http.MethodGet {
		body, _ := io.ReadAll(r.Body)
		s.changes, s.bodies[key] = append(s.changes, key), string(body)
	}
	answer := "404 {}"
	if script := s.answers[key]; len(script) > 0 {
		answer, s.answers[key] = script[0], script[min(1, len(script)-1):]
	}
	status, text, _ := strings.Cut(answer, " ")
	body, err := yaml.YAMLToJSON([]byte(text))
	switch {
	case strings.HasPrefix(key, "WATCH"):
		body = fmt.Appendf(nil, `{"type":"MODIFIED","object":%s}`, body)
	case r.URL.Path == "/readyz":
		body, err = []byte(text), nil
	}
	recorder := httptest.NewRecorder()
	recorder.Header().Set("Content-Type", "application/json")
	_, _ = recorder.Write(body)
	_, _ = fmt.Sscan(status, &recorder.Code)
	return recorder.Result(), errors.Join(err, r.Context().Err())
}

type script = map[string][]string

// serve runs a test against a server, with a context that ends after ten seconds of a bubble's time.
func serve(t *testing.T, answers script, test func(context.Context, *client, *server)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &server{answers: answers, bodies: map[string]string{}}
		config := &rest.Config{Host: "https://api.invalid", QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"}}
		clientset, err := kubernetes.NewForConfigAndClient(config, &http.Client{Transport: s})
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		test(ctx, &client{Interface: clientset}, s)
	})
}

// holds checks that the printed form of got has each of some texts.
func holds[T any](t *testing.T, got T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(fmt.Sprint(got), text) {
			t.Errorf("%q is not in %v", text, got)
		}
	}
}

const success = "<nil>"

func TestDialWithBrokenCredentialsGivesNoAPI(t *testing.T) {
	if api, err := Dial(nil, kubeconfig.Entry{CA: []byte("broken")}); api != nil || err == nil {
		t.Errorf("got %v, %v", api, err)
	}
}

func TestAwaitReadyNamesTheFailingChecks(t *testing.T) {
	const failing = "500 [+]ping ok\n[-]etcd failed: reason withheld\n[-]informer-sync failed\n"
	for want, answers := range map[string][]string{success: {failing, "200 ok"}, "not ready: etcd, informer-sync": {failing}} {
		serve(t, script{"GET /readyz": answers}, func(ctx context.Context, c *client, _ *server) { holds(t, c.AwaitReady(ctx), want) })
	}
}

func TestCreateGoesInWavesAndStopsAtAVerdict(t *testing.T) {
	objects, err := Decode([]byte("---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a, namespace: ns}\n---\n" +
		"apiVersion: storage.k8s.io/v1\nkind: StorageClass\n---\napiVersion: v1\nkind: Namespace\n"))
	holds(t, err, success)
	const namespaces, classes, deployments = "POST /api/v1/namespaces", "POST /apis/storage.k8s.io/v1/storageclasses", "POST /apis/apps/v1/namespaces/ns/deployments"
	serve(t, script{namespaces: {"409 {}"}, classes: {"503 {}", "201 {}"}, deployments: {"422 {}"}}, func(ctx context.Context, c *client, s *server) {
		holds(t, c.Create(ctx, objects), "create the Deployment a")
		holds(t, s.changes, fmt.Sprint([]string{namespaces, classes, classes, deployments}))
	})
}

func TestTokenIsGrantedOnceSignedAndRevoked(t *testing.T) {
	const secrets, info = "/api/v1/namespaces/kube-system/secrets", "200 {kind: ConfigMap, apiVersion: v1, data: {%s: signed}}"
	serve(t, script{
		"POST " + secrets: {"409 {}"}, "PUT " + secrets + "/bootstrap-token-abcdef": {"200 {}"},
		"WATCH /api/v1/namespaces/kube-public/configmaps": {fmt.Sprintf(info, "jws-kubeconfig-others"), fmt.Sprintf(info, "jws-kubeconfig-abcdef")},
	}, func(ctx context.Context, c *client, s *server) {
		holds(t, c.GrantToken(ctx, "abcdef.0123456789abcdef", Grant{TTL: time.Hour}), success)
		holds(t, s.bodies["PUT "+secrets+"/bootstrap-token-abcdef"], `"expiration":"2000-01-01T01:00:00Z"`, `"token-secret":"0123456789abcdef"`, `authentication":"true"`)
		holds(t, c.GrantToken(ctx, "abcdef.0123456789abcdef", Grant{SigningOnly: true}), success)
		holds(t, s.bodies["PUT "+secrets+"/bootstrap-token-abcdef"], `authentication":"false"`, `signing":"true"`)
		holds(t, c.RevokeToken(ctx, "abcdef.0123456789abcdef"), success)
		holds(t, s.changes, "DELETE "+secrets+"/bootstrap-token-abcdef")
	})
}

func TestOnlyLeadersThatAreGoneAreReleased(t *testing.T) {
	const leases, lease = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/", "200 {metadata: {name: %s}, spec: {holderIdentity: %s_1, renewTime: '2000-01-01T00:00:00.000000Z'}}"
	serve(t, script{
		"GET " + leases + "kube-scheduler":          {fmt.Sprintf(lease, "kube-scheduler", "gone")},
		"GET " + leases + "kube-controller-manager": {fmt.Sprintf(lease, "kube-controller-manager", "alive")},
		"PATCH " + leases + "kube-scheduler":        {"200 {}"},
	}, func(ctx context.Context, c *client, s *server) {
		holds(t, c.ReleaseLeaders(ctx, func(node string, _ time.Time) bool { return node == "gone" }), success)
		holds(t, s.changes, "[PATCH "+leases+"kube-scheduler]")
		holds(t, s.bodies[s.changes[0]], `"holderIdentity":""`)
	})
}

func TestAwaitWithdrawn(t *testing.T) {
	for address, want := range map[string]string{"192.0.2.10": "still leads to 192.0.2.10", "192.0.2.1": success} {
		serve(t, script{
			"WATCH /apis/discovery.k8s.io/v1/namespaces/default/endpointslices": {"200 {kind: EndpointSlice, apiVersion: discovery.k8s.io/v1, endpoints: [{addresses: [192.0.2.10]}]}"},
		}, func(ctx context.Context, c *client, _ *server) {
			holds(t, c.AwaitEndpointRemoved(ctx, []netip.Addr{netip.MustParseAddr(address)}), want)
		})
	}
}
