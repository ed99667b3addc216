package kjointest

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

func TestWebhooksKeepTheirPaths(t *testing.T) {
	all, err := manifest.Parse("m.yaml", []byte(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: a}
webhooks:
- clientConfig: {service: {name: s, path: /one}}
- clientConfig: {url: "https://elsewhere.invalid/two"}
- clientConfig: {service: {name: s}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: b}
spec: {conversion: {webhook: {clientConfig: {service: {path: /convert}}}}}
`))
	must(t, err)
	var got, want []map[string]any
	for _, m := range all {
		must(t, Webhooks{Host: loopback, Port: 1}.redirect(m, []byte("ca")))
		got = append(got, clientConfigs(m)...)
	}
	for _, path := range []string{"/one", "/two", "", "/convert"} {
		want = append(want, map[string]any{"url": "https://127.0.0.1:1" + path, "caBundle": "Y2E="})
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
