package kjointest

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"

	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// Webhooks says where the test must serve its webhooks. The fields are those of controller-runtime's webhook.Options.
type Webhooks struct {
	Host string
	Port int
	// CertDir holds the server's tls.crt and tls.key.
	CertDir string
}

// Webhooks installs the webhook configurations, and the CRDs with a conversion webhook, that are in some files or
// folders, and ignores other objects. Each webhook keeps its path, but leads to the address that is returned.
// The configurations are deleted when the test ends. They apply to the whole cluster, so install
// them from [Options.Setup] if tests run side by side.
func (c *Cluster) Webhooks(t testing.TB, paths ...string) Webhooks {
	t.Helper()
	all, err := manifest.Reader{SkipKustomize: true}.Read(background, paths...)
	must(t, err)
	all = slices.DeleteFunc(all, func(m manifest.Object) bool { return len(clientConfigs(m)) == 0 })
	if len(all) == 0 {
		t.Fatalf("kjointest: there is no webhook in %s", strings.Join(paths, ", "))
	}
	server := Webhooks{Host: loopback, Port: c.WebhookPort(t), CertDir: t.TempDir()}
	certificate, key, err := cert.GenerateSelfSignedCertKey(loopback, nil, []string{"localhost"})
	must(t, err)
	must(t, os.WriteFile(filepath.Join(server.CertDir, "tls.crt"), certificate, 0o600))
	must(t, os.WriteFile(filepath.Join(server.CertDir, "tls.key"), key, 0o600))
	for _, m := range all {
		must(t, server.redirect(m, certificate))
		if !m.Is(manifest.CRD) {
			t.Cleanup(func() { c.deleteConfiguration(t, m) })
		}
	}
	must(t, c.apply(metav1.NamespaceDefault, all))
	return server
}

// clientConfigs returns the part of each of an object's webhooks that says where it is.
func clientConfigs(m manifest.Object) (configs []map[string]any) {
	var webhooks []any
	switch {
	case m.Is(manifest.Mutating, manifest.Validating):
		webhooks, _ = m.Object["webhooks"].([]any)
	case m.Is(manifest.CRD):
		conversion, _, _ := unstructured.NestedFieldNoCopy(m.Object, "spec", "conversion", "webhook")
		webhooks = []any{conversion}
	}
	// The API server says what is wrong with a webhook of another shape.
	for _, webhook := range webhooks {
		fields, _ := webhook.(map[string]any)
		if config, ok := fields["clientConfig"].(map[string]any); ok {
			configs = append(configs, config)
		}
	}
	return configs
}

// redirect points an object's webhooks at the server.
func (w Webhooks) redirect(m manifest.Object, authority []byte) error {
	for _, config := range clientConfigs(m) {
		path, _, _ := unstructured.NestedString(config, "service", "path")
		if text, isURL := config["url"].(string); isURL {
			parsed, err := url.Parse(text)
			if err != nil {
				return fmt.Errorf("%s: %w", m, err)
			}
			path = parsed.Path
		}
		clear(config)
		address := url.URL{Scheme: "https", Host: net.JoinHostPort(w.Host, strconv.Itoa(w.Port)), Path: path}
		config["url"], config["caBundle"] = address.String(), base64.StdEncoding.EncodeToString(authority)
	}
	return nil
}

func (c *Cluster) deleteConfiguration(t testing.TB, m manifest.Object) {
	ctx, cancel := within(apiTimeout)
	defer cancel()
	resource := m.GroupVersionKind().GroupVersion().WithResource(strings.ToLower(m.GetKind()) + "s")
	err := c.objects.Resource(resource).Delete(ctx, m.GetName(), metav1.DeleteOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		t.Logf("kjointest: %s stays: %v", m, err)
	}
}
