package config

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"math/big"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Each head takes two lines, so a body starts on line 3.
const (
	kindHead = "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n"
	ownHead  = "kind: Cluster\napiVersion: kjoin/v1alpha1\n"
)

func mustRead(t *testing.T, text string) *Cluster {
	t.Helper()
	c, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return c
}

// mustResolve also checks what holds for every resolved cluster.
func mustResolve(t *testing.T, c *Cluster) (*Cluster, []string) {
	t.Helper()
	before := toJSON(t, c)
	resolved, warnings, err := c.Resolve()
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the receiver", before, toJSON(t, c))

	again, _, err := resolved.Resolve()
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "resolved twice", resolved, again)

	stored := new(Cluster)
	if err := json.Unmarshal([]byte(toJSON(t, resolved)), stored); err != nil {
		t.Fatal(err)
	}
	equal(t, "stored as JSON", resolved, stored)
	return resolved, warnings
}

func toJSON(t *testing.T, c *Cluster) string {
	t.Helper()
	data, err := json.Marshal(c)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// wantProblems checks that err has just these problems, each with a message
// that contains the wanted one.
func wantProblems(t *testing.T, err error, want ...Problem) {
	t.Helper()
	invalid, ok := errors.AsType[*Error](err)
	if !ok || !errors.Is(err, failure.ErrInvalid) {
		t.Fatalf("got %v, want an *Error that matches ErrInvalid", err)
	}
	matches := cmp.Comparer(func(a, b Problem) bool {
		return a.Line == b.Line && a.Field == b.Field && (strings.Contains(a.Message, b.Message) || strings.Contains(b.Message, a.Message) && a.Message != "")
	})
	if !cmp.Equal(want, invalid.Problems, matches) {
		t.Errorf("got %v\nwant %v", err, &Error{want})
	}
}

func writeFile(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func newCertificate(t *testing.T) (certificate, key string) {
	t.Helper()
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	der, err := x509.CreateCertificate(nil, template, template, private.Public(), private)
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
}
