package kubeconfig

import (
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

const adminConf = `apiVersion: v1
kind: Config
clusters:
- name: demo
  cluster: {server: "https://demo-api:6443", certificate-authority-data: Y2E=}
users:
- name: kubernetes-admin
  user: {client-certificate-data: Y2VydA==, client-key-data: a2V5}
contexts:
- name: kubernetes-admin@demo
  context: {cluster: demo, user: kubernetes-admin}
current-context: kubernetes-admin@demo
`

func TestParse(t *testing.T) {
	got, err := Parse([]byte(adminConf))
	must(t, err)
	want := entry("demo")
	want.Server = "https://demo-api:6443"
	equal(t, want, got)

	for _, field := range []string{"server", "certificate-authority-data", "client-key-data", "current-context"} {
		if _, err := Parse([]byte(strings.Replace(adminConf, field, "other", 1))); err == nil {
			t.Errorf("accepted a file without %s", field)
		}
	}
}

func TestMarshalAndRESTConfig(t *testing.T) {
	e := entry("demo")
	e.TLSServerName = "kubernetes"
	data, err := e.Marshal()
	must(t, err)
	equal(t, e, current(t, newFile(t, string(data))))
	equal(t, e.Server, e.RESTConfig().Host)
	equal(t, rest.TLSClientConfig{ServerName: "kubernetes", CAData: e.CA, CertData: e.Cert, KeyData: e.Key},
		e.RESTConfig().TLSClientConfig)
}
