package config

import (
	"strings"
	"testing"
)

func TestRedacted(t *testing.T) {
	c, _ := mustResolve(t, &Cluster{
		Registries: []Registry{{Host: "r", Username: "kept1", Password: "hunter2", Mirrors: []string{"https://u:hunter2@kept2/v2"}}},
		Hooks:      Hooks{PreKubeadm: []string{"API_TOKEN=hunter2 curl -H 'Authorization: Bearer hunter2' https://u:hunter2@kept3"}},
		ContainerdConfigPatches: []string{
			"[configs.r.auth]\nusername = 'kept4'\npassword = '''\nhunter2'''\nauth = \"hunter2\"\nidentitytoken = 'hunter2'",
			`r = {header = {Authorization = ["hunter2"]}, endpoint = ["http://u:hunter2@kept5"]}`,
			"# password = 'hunter2'\na = 'kept6'",
		},
		ContainerdConfigPatchesJSON6902: []string{
			`[{"op": "add", "path": "\/auth\/password", "value": "hunter2"}, {"op": "add", "path": "/kept7", "value": {"auth": "hunter2"}}]`,
		},
		Nodes: []Node{{KubeadmConfigPatches: []string{
			"kind: JoinConfiguration\ndiscovery:\n  bootstrapToken:\n    apiServerEndpoint: kept8\n    token: |\n      hunter2\n---\n" +
				"kind: InitConfiguration\nx: &a hunter2\ncertificateKey: *a # token: hunter2\n",
			"kind: ClusterConfiguration\napiServer:\n  extraArgs:\n  - {name: oidc-client-secret, value: hunter2}\n  - {name: token-auth-file, value: kept9}\n" +
				"  - {name: feature-gates, value: 'SomeToken=true,kept10=true'}\n",
		}}},
	})
	before := toJSON(t, c)
	safe := c.Redacted()
	equal(t, "the receiver", before, toJSON(t, c))

	text := toJSON(t, safe)
	if strings.Contains(text, "hunter2") || strings.Count(text, "kept") != 10 {
		t.Errorf("want no secret and all 10 other values in %s", text)
	}
	// A dry run applies the redacted patches, so they must still be valid.
	mustResolve(t, safe)
}

func TestRedactedHidesWhatItCannotParse(t *testing.T) {
	_, key := newCertificate(t)
	c := Cluster{KubeadmConfigPatches: []string{"[hunter2"}, ContainerdConfigPatches: []string{"[hunter2"}, CACertificates: []string{key}}
	equal(t, "cluster", &Cluster{
		KubeadmConfigPatches: []string{"REDACTED"}, ContainerdConfigPatches: []string{"REDACTED"}, CACertificates: []string{"REDACTED\n"},
	}, c.Redacted())
}
