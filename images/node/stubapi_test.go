//go:build linux

package node_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const apiHost = "api.invalid"

// apiPath matches a namespace, a resource and a name.
var apiPath = regexp.MustCompile(
	`^/(?:api|apis/networking\.k8s\.io)/v1(?:/namespaces/([^/]+))?/([a-z]+)(?:/([^/]+))?(?:/status)?$`)

// A stubAPI gets, lists, watches and patches objects, which it keeps by keys such as "pods/default/web".
// It also answers kubectl, and the nodes' health checks. A request's entry in the journal is "USER METHOD URI STATUS".
type stubAPI struct {
	sandbox *sandbox
	ca      []byte

	mu      sync.Mutex
	version int
	objects map[string][]byte
	// watches has the start of the keys that each watch follows.
	watches map[chan string]string
	down    bool
	// rival is a patch that someone else makes just before the next one.
	rival   string
	healthy []string
}

// newAPI starts the API. The node cannot call it before join.
func newAPI(s *sandbox) *stubAPI {
	a := &stubAPI{sandbox: s, objects: map[string][]byte{}, watches: map[chan string]string{}}
	certificate, key := newCertificate(s.t, apiHost)
	pair, err := tls.X509KeyPair(certificate, key)
	must(s.t, err)
	a.ca = certificate
	server := httptest.NewUnstartedServer(a)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert}
	// A script that is killed breaks off its handshakes.
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	s.t.Cleanup(server.Close)
	health := httptest.NewServer(http.HandlerFunc(a.serveHealth))
	s.t.Cleanup(health.Close)
	// Whatever address a script names, curl connects to one of these two servers.
	s.write(".curlrc", fmt.Sprintf("connect-to = \"%s:6443:%s\"\nconnect-to = \"::%s\"\n",
		apiHost, server.Listener.Addr(), health.Listener.Addr()))

	certificate, key = newCertificate(s.t, "admin")
	kubeconfig := fmt.Sprintf(`{"users": [{"user": {"client-certificate-data": %q, "client-key-data": %q}}]}`,
		base64.StdEncoding.EncodeToString(certificate), base64.StdEncoding.EncodeToString(key))
	s.standIn("kubectl", func(c call) (string, int) { return a.kubectl(c.args, kubeconfig) })
	return a
}

// join gives the node the kubelet's files.
func (a *stubAPI) join() *stubAPI {
	certificate, key := newCertificate(a.sandbox.t, "kubelet")
	a.sandbox.write("var/lib/kubelet/pki/kubelet-client-current.pem", string(certificate)+string(key))
	a.sandbox.write("etc/kubernetes/kubelet.conf", fmt.Sprintf(
		"clusters:\n- cluster:\n    certificate-authority-data: %s\n    server: https://%s:6443\n",
		base64.StdEncoding.EncodeToString(a.ca), apiHost))
	return a
}

func newCertificate(t *testing.T, name string) (certificate, key []byte) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour),
	}
	certificate, err = x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err = x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

func (a *stubAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	a.mu.Lock()
	status, answer, events := a.handle(r, body)
	user := r.TLS.PeerCertificates[0].Subject.CommonName
	a.sandbox.record(fmt.Sprint(user, " ", r.Method, " ", r.RequestURI, " ", status))
	a.mu.Unlock()
	w.WriteHeader(status)
	fmt.Fprint(w, answer)
	for events != nil {
		w.(http.Flusher).Flush()
		select {
		case event, open := <-events:
			if !open {
				panic(http.ErrAbortHandler)
			}
			fmt.Fprint(w, event)
		case <-r.Context().Done():
			return
		}
	}
}

func (a *stubAPI) handle(r *http.Request, body []byte) (status int, answer string, events chan string) {
	if a.down {
		return http.StatusServiceUnavailable, "", nil
	}
	parts := apiPath.FindStringSubmatch(r.URL.Path)
	if parts == nil {
		return http.StatusNotFound, "", nil
	}
	namespace, resource, name := parts[1], parts[2], parts[3]
	key := resource + "/" + namespace + "/" + name
	switch {
	case r.Method == http.MethodPatch && r.Header.Get("Content-Type") != "application/merge-patch+json":
		return http.StatusUnsupportedMediaType, "", nil
	case r.Method == http.MethodPatch:
		return a.patch(key, body), "", nil
	case name != "" && a.objects[key] == nil:
		return http.StatusNotFound, "", nil
	case name != "":
		return http.StatusOK, string(a.objects[key]) + "\n", nil
	case !r.URL.Query().Has("watch"):
		return http.StatusOK, a.list(resource), nil
	}
	events = make(chan string, 100)
	a.watches[events] = resource + "/"
	for _, object := range a.all(resource) {
		answer += event("ADDED", object)
	}
	return http.StatusOK, answer, events
}

func event(kind, object string) string {
	return fmt.Sprintf(`{"type":%q,"object":%s}`+"\n", kind, object)
}

func (a *stubAPI) all(resource string) (objects []string) {
	for _, key := range slices.Sorted(maps.Keys(a.objects)) {
		if strings.HasPrefix(key, resource+"/") {
			objects = append(objects, string(a.objects[key]))
		}
	}
	return objects
}

func (a *stubAPI) list(resource string) string {
	return `{"items":[` + strings.Join(a.all(resource), ",") + "]}\n"
}

// patch refuses one that names another version or another UID than the object has.
func (a *stubAPI) patch(key string, change []byte) (status int) {
	if rival := a.rival; rival != "" {
		a.rival = ""
		a.patch(key, []byte(rival))
	}
	if a.objects[key] == nil {
		return http.StatusNotFound
	}
	patched, err := jsonpatch.MergePatch(a.objects[key], change)
	var before, after metav1.PartialObjectMetadata
	if err != nil || json.Unmarshal(a.objects[key], &before) != nil || json.Unmarshal(patched, &after) != nil {
		return http.StatusBadRequest
	}
	if before.ResourceVersion != after.ResourceVersion || before.UID != after.UID {
		return http.StatusConflict
	}
	a.store(key, patched)
	return http.StatusOK
}

func (a *stubAPI) store(key string, object []byte) {
	kind := "MODIFIED"
	if a.objects[key] == nil {
		kind = "ADDED"
	}
	a.version++
	version := `{"metadata":{"resourceVersion":"` + strconv.Itoa(a.version) + `"}}`
	object, err := jsonpatch.MergePatch(object, []byte(version))
	if err != nil {
		a.sandbox.t.Error(err)
	}
	a.objects[key] = object
	a.notify(kind, key)
}

func (a *stubAPI) notify(kind, key string) {
	for events, prefix := range a.watches {
		if strings.HasPrefix(key, prefix) {
			events <- event(kind, string(a.objects[key]))
		}
	}
}

func (a *stubAPI) kubectl(args []string, kubeconfig string) (string, int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if args[0] == "config" {
		return kubeconfig, 0
	}
	if slices.Contains(args, "get") {
		return a.list("nodes"), 0
	}
	name := args[slices.Index(args, "node")+1]
	if a.patch("nodes//"+name, []byte(args[len(args)-1])) != http.StatusOK {
		return "", 1
	}
	return "", 0
}

func (a *stubAPI) serveHealth(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if r.URL.Path != "/healthz" || !slices.Contains(a.healthy, r.Host) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

// setHealthy names all the addresses, with ports, that pass a health check.
func (a *stubAPI) setHealthy(addresses ...string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.healthy = addresses
}

// setDown also drops every watch.
func (a *stubAPI) setDown(down bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.down = down
	for events := range a.watches {
		close(events)
	}
	clear(a.watches)
}

func (a *stubAPI) raceNextPatch(rival string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.rival = rival
}

func (a *stubAPI) put(resource string, object metav1.Object) {
	text, err := json.Marshal(object)
	must(a.sandbox.t, err)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.store(resource+"/"+object.GetNamespace()+"/"+object.GetName(), text)
}

func (a *stubAPI) delete(key string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.notify("DELETED", key)
	delete(a.objects, key)
}

func stored[T any](a *stubAPI, key string) (object T) {
	a.mu.Lock()
	defer a.mu.Unlock()
	must(a.sandbox.t, json.Unmarshal(a.objects[key], &object))
	return object
}
