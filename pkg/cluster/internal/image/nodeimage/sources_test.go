package nodeimage

import (
	"encoding/json"
	"os/exec"
	"regexp"
	"testing"
)

// moduleVersions returns the version that a go.mod builds of each module.
func moduleVersions(t *testing.T, file string) map[string]string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "mod", "edit", "-json", file).Output()
	must(t, err)
	type module struct{ Path, Version string }
	var parsed struct {
		Require []module
		Replace []struct{ New module }
	}
	must(t, json.Unmarshal(out, &parsed))
	versions := map[string]string{}
	for _, required := range parsed.Require {
		versions[required.Path] = required.Version
	}
	for _, replaced := range parsed.Replace {
		versions[replaced.New.Path] = replaced.New.Version
	}
	return versions
}

// One different version below client-go makes a base compile all of it again.
func TestProgramsBuildTheSameClientGo(t *testing.T) {
	belowClientGo := regexp.MustCompile(`^(k8s\.io/(api|apimachinery|client-go|klog/v2|kube-openapi|utils)$|sigs\.k8s\.io/|` +
		`golang\.org/x/(net|oauth2|sys|term|text|time)$|google\.golang\.org/protobuf$|go\.yaml\.in/|` +
		`github\.com/(go-logr|go-openapi|fxamacker|json-iterator|modern-go)/)`)
	servers := moduleVersions(t, "../../../../../images/node/programs/servers/go.mod.in")
	for _, program := range []string{"crictl", "policies"} {
		versions := moduleVersions(t, "../../../../../images/node/programs/"+program+"/go.mod.in")
		if versions["k8s.io/client-go"] == "" {
			t.Errorf("%s does not require client-go", program)
		}
		for module, version := range versions {
			if want := servers[module]; want != "" && version != want && belowClientGo.MatchString(module) {
				t.Errorf("images/node/programs/%s builds %s %s, but servers builds %s", program, module, version, want)
			}
		}
	}
}
