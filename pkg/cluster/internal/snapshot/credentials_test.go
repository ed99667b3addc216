package snapshot

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
)

func TestCredentialsAreFoundInTheirUsualForms(t *testing.T) {
	credentials := credentialsOf(&state.Record{
		Proxy: state.Proxy{HTTPS: "http://me:p%40ss@proxy.test:3128", HTTP: "token@proxy.test"},
		Config: &config.Cluster{Registries: []config.Registry{
			{Host: "a.test", Username: "ci", Password: "secret"},
			{Host: "b.test", Username: "ci", Password: "long<and>distinct"},
		}},
	})
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for text, want := range map[string]bool{
		"HTTPS_PROXY=http://me:p%40ss@proxy.test:3128":    true,
		"Proxy-Authorization: Basic " + encode("me:p@ss"): true,
		"http://token@proxy.test":                         true,
		`{"password": "secret"}`:                          true,
		"password = 'secret'":                             true,
		`{"auth":"` + encode("ci:secret") + `"}`:          true,
		"long<and>distinct":                               true,
		`"long\u003cand\u003edistinct"`:                   true,
		encode("long<and>distinct"):                       true,
		encode(":long<and>distinct!"):                     true,
		encode("x=long<and>distinct!"):                    true,
		"/registry/secrets/kube-system/a-secret":          false,
		"HTTPS_PROXY=http://proxy.test:3128":              false,
	} {
		holds := func(c credential) bool {
			return slices.ContainsFunc(c.forms, func(form string) bool { return strings.Contains(text, form) })
		}
		if got := slices.ContainsFunc(credentials, holds); got != want {
			t.Errorf("%s: found: %t, want %t", text, got, want)
		}
	}
}
