package kubeconfig

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/tools/clientcmd"
)

func TestUseCertificateFile(t *testing.T) {
	const path = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	for _, certificate := range []string{"certificate\n", "certificate"} {
		entry := Entry{Name: "node", Server: "https://127.0.0.1:6443", CA: []byte("ca"), Cert: []byte(certificate), Key: []byte("key\n")}
		embedded, err := entry.Marshal()
		if err != nil {
			t.Fatal(err)
		}
		edited, pair, err := UseCertificateFile(embedded, path)
		if err != nil || string(pair) != "certificate\nkey\n" {
			t.Fatalf("got the pair %q and the error %v", pair, err)
		}
		want, err := clientcmd.Load(embedded)
		if err != nil {
			t.Fatal(err)
		}
		user := want.AuthInfos["node"]
		user.ClientCertificateData, user.ClientKeyData, user.ClientCertificate, user.ClientKey = nil, nil, path, path
		got, err := clientcmd.Load(edited)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("edited file (-want +got):\n%s", diff)
		}
		if again, pair, err := UseCertificateFile(edited, path); again != nil || pair != nil || err != nil {
			t.Errorf("with nothing embedded, got %q, %q, %v", again, pair, err)
		}
	}
	if _, _, err := UseCertificateFile([]byte("users: {"), path); err == nil {
		t.Error("a malformed file was accepted")
	}
}
