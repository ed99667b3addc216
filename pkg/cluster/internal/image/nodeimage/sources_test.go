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

// One different version below client-go makes Go compile all of it again. kjoin has the oldest
// client-go, and every other module in the checkout shares the newest.
func TestProgramsBuildTheSameClientGo(t *testing.T) {
	belowClientGo := regexp.MustCompile(`^(k8s\.io/(api|apimachinery|client-go|klog/v2|kube-openapi|utils)$|sigs\.k8s\.io/|` +
		`golang\.org/x/(net|oauth2|sys|term|text|time)$|google\.golang\.org/protobuf$|go\.yaml\.in/|` +
		`github\.com/(go-logr|go-openapi|fxamacker|json-iterator|modern-go)/)`)
	const checkout = "../../../../../"
	servers := moduleVersions(t, checkout+"images/node/programs/servers/go.mod.in")
	for _, file := range []string{
		"images/node/programs/crictl/go.mod.in",
		"images/node/programs/policies/go.mod.in",
		"test/e2eframework/go.mod",
		"hack/fields/go.mod",
	} {
		versions := moduleVersions(t, checkout+file)
		if versions["k8s.io/apimachinery"] == "" {
			t.Errorf("%s does not require apimachinery", file)
		}
		for module, version := range versions {
			if want := servers[module]; want != "" && version != want && belowClientGo.MatchString(module) {
				t.Errorf("%s builds %s %s, but the node's servers build %s", file, module, version, want)
			}
		}
	}
}
