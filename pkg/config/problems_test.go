package config

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
)

func TestReadListsEveryProblem(t *testing.T) {
	_, err := Read(strings.NewReader(kindHead + `name: My_Cluster
netwrking: {}
podSubnet: 10.0.0.0/16
nodes:
- role: wroker
  taints: []
  extraPortMappings:
  - containerPort: http
    hostPort: 80
  - containerPrt: 81
    hostPort: 80
- worker
name: again
`))
	equal(t, "error", `invalid config: 10 problems
  line 3: name: "My_Cluster" cannot start a host name: use lower-case letters and digits, with dashes or dots between them; did you mean "my-cluster"?
  line 4: netwrking: unknown field; did you mean "networking"?
  line 5: podSubnet: unknown field here; it belongs under networking
  line 7: nodes[0].role: must be control-plane or worker, not "wroker"; did you mean "worker"?
  line 8: nodes[0].taints: kind has no such field; to use it, switch apiVersion to kjoin/v1alpha1
  line 10: nodes[0].extraPortMappings[0].containerPort: must be a whole number
  line 12: nodes[0].extraPortMappings[1].containerPrt: unknown field; did you mean "containerPort"?
  line 13: nodes[0].extraPortMappings[1].hostPort: host port 80 is already taken by nodes[0].extraPortMappings[0].hostPort
  line 14: nodes[1]: must be a mapping of "key: value" lines, not a single value
  line 15: name: is already set on line 3`, fmt.Sprint(err))
}

func TestReadBadFiles(t *testing.T) {
	for name, test := range map[string]struct {
		text string
		want Problem
	}{
		"empty":          {"", Problem{0, "", "empty"}},
		"only comments":  {"# a\n---\n", Problem{0, "", "empty"}},
		"tab":            {kindHead + "nodes:\n- role: control-plane\n\timage: a\n", Problem{5, "", "tab"}},
		"tab in a block": {kindHead + "networking:\n  \tipFamily: ipv4\n", Problem{4, "", "tab"}},
		"syntax":         {kindHead + "name: a: b\n", Problem{3, "", "not valid YAML"}},
		"code fence":     {"```yaml\n" + kindHead, Problem{1, "", "Markdown"}},
		"no-break space": {kindHead + "name:\u00a0a\nnodes: []\n", Problem{3, "", "no-break space"}},
		"JSON comment":   {"// a\n{\n\"kind\": 1}", Problem{1, "", "starts with #"}},
		"Latin-1":        {kindHead + "# caf\xe9\n", Problem{3, "", "not UTF-8"}},
		"UTF-16, no BOM": {toUTF16(kindHead, binary.LittleEndian), Problem{1, "", "UTF-16 without a byte order mark"}},
		"Latin-1 + BOM":  {"\ufeff" + kindHead + "# caf\xe9\n", Problem{3, "", "not UTF-8"}},
		"control":        {kindHead + "name: \x1b[0m\n", Problem{3, "", "control character"}},
		"two documents":  {kindHead + "---\n" + kindHead, Problem{4, "", "second document"}},
		"list":           {"- a\n", Problem{1, "", "holds a list"}},
		"no kind":        {"apiVersion: kjoin/v1alpha1\n", Problem{1, "kind", "required"}},
		"no version":     {"kind: Cluster\n", Problem{1, "apiVersion", "required"}},
		"old version":    {"kind: Cluster\napiVersion: kind.sigs.k8s.io/v1alpha3\n", Problem{2, "apiVersion", KindAPIVersion}},
		"cycle":          {kindHead + "nodes: &a [*a]\n", Problem{3, "", "its own anchor"}},
		"no anchor":      {kindHead + "\nnodes: [*a]\n", Problem{4, "", "no anchor"}},
		"bad merge":      {kindHead + "<<: a\n", Problem{3, "", "takes a mapping"}},
		"template":       {kindHead + "networking: {{ net }}\n", Problem{3, "networking", "template"}},
		"no space":       {kindHead + "networking: {ipFamily:ipv6}\n", Problem{3, "networking.ipFamily", "colon and a space"}},
		"octal":          {kindHead + "networking: {apiServerPort: 0443}\n", Problem{3, "networking.apiServerPort", "octal"}},
		"overflow":       {kindHead + "networking: {apiServerPort: 4294967376}\n", Problem{3, "networking.apiServerPort", "range"}},
		"patch as a map": {kindHead + "kubeadmConfigPatches:\n- kind: A\n", Problem{4, "kubeadmConfigPatches[0]", `"|"`}},
		"own field":      {kindHead + "networking: {mtu: 1400}\n", Problem{3, "networking.mtu", "switch apiVersion"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Read(strings.NewReader(test.text))
			wantProblems(t, err, test.want)
		})
	}
}

func TestReadStopsAtAnotherKindOfFile(t *testing.T) {
	_, err := Read(strings.NewReader("apiVersion: v1\nkind: Pod\nspec: {}\n"))
	wantProblems(t, err, Problem{2, "kind", "must be Cluster"}, Problem{1, "apiVersion", "must be"})
}

func TestReadLimits(t *testing.T) {
	bomb := func(level string) string {
		var text strings.Builder
		text.WriteString(kindHead + "a0: &a0 {k: v}\n")
		for i := range 40 {
			fmt.Fprintf(&text, level, i+1, i)
		}
		return text.String()
	}
	patches := kindHead + "kubeadmConfigPatches:\n"
	for i := range 1000 {
		patches += fmt.Sprintf("- '{a: &a [%d%s], b: [*a%s]}'\n", i, strings.Repeat(",1", 100), strings.Repeat(",*a", 20))
	}
	for name, test := range map[string]struct{ text, want string }{
		"patch bombs": {patches, "aliases expand"},
		"size":        {kindHead + strings.Repeat("#", 1<<20), "larger than 1 MiB"},
		"alias bomb":  {bomb("a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]\n"), "aliases expand"},
		"merge bomb":  {bomb("a%[1]d: &a%[1]d {<<: [*a%[2]d, *a%[2]d]}\n"), "aliases expand"},
		"text bomb":   {kindHead + "x: [&a " + strings.Repeat("a", 1<<19) + strings.Repeat(", *a", 100) + "]", "aliases expand"},
		"TOML":        {kindHead + "containerdConfigPatches: ['" + strings.Repeat("#", maxTOMLBytes+1) + "']", "64 KiB"},
		"nodes":       {kindHead + "nodes:\n" + strings.Repeat("- {}\n", MaxNodes+1), "has 201 nodes"},
		"quantity":    {ownHead + "nodes: [{resources: {cpus: 1e999999999}}]", "not a quantity"},
	} {
		t.Run(name, func(t *testing.T) {
			// Allocations measure the work done, whatever else the machine is doing.
			var err error
			if made := testing.AllocsPerRun(1, func() { _, err = Read(strings.NewReader(test.text)) }); made > 500_000 {
				t.Errorf("it made %.0f allocations", made)
			}
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
	mustRead(t, kindHead+"nodes:\n- {}\n"+strings.Repeat("- role: worker\n", MaxNodes-1))
}

func TestProblemsQuoteNoSecret(t *testing.T) {
	for _, body := range []string{
		"registries: [{host: r, password: hunter2}]",
		"registries: [{host: r, password: [hunter2]}]",
		"registries: [{host: r, password: *hunter2}]",
		"registries: [{host: r, password: !hunter2 }]",
		"registries: [{host: r, password:hunter2}]",
		"registries: [{host: r, password: a,hunter2}]",
		"registries: [{host: r, pasword: hunter2}]",
		"registries: [{host: r, plainHTTP: hunter2}]",
		"registries: [{host: r, username: u, passwordEnv: hunter2}]",
		"registries: [{host: 'u:hunter2@r'}]",
		"registries: [{host: r, mirrors: ['ftp://u:hunter2@m']}]",
		"registries: [{host: r, ca: '-----BEGIN PRIVATE KEY----- hunter2'}]",
		"nodes: [{image: 'u:hunter2@r/node'}]",
		"containerdConfigPatches: ['password = hunter2']",
		`containerdConfigPatches: ['password = "hunter2']`,
		"kubeadmConfigPatches: ['token: *hunter2']",
		"kubeadmConfigPatches: ['token: !!int hunter2']",
		`containerdConfigPatchesJSON6902: ['[{"op": "ad", "path": "/password", "value": "hunter2"}]']`,
	} {
		c, err := Read(strings.NewReader(ownHead + body))
		if err == nil {
			_, _, err = c.Resolve()
		}
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want an error without the secret", body, err)
		}
	}
}
