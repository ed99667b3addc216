package kube

import "testing"

func TestTheSignatureIsThatOfKubeadm(t *testing.T) {
	// k8s.io/cluster-bootstrap v0.37.2 computes this signature.
	const want = "eyJhbGciOiJIUzI1NiIsImtpZCI6ImFiY2RlZiJ9..7nhsQOyIOwZbPdV43HO3f_be9zpMMIWzB0dhuNkRYqE"
	if got := detachedSignature("apiVersion: v1\nkind: Config\n# ???>>>\n", "abcdef", "0123456789abcdef"); got != want {
		t.Errorf("the signature is %s, want %s", got, want)
	}
}
