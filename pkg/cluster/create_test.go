package cluster

import (
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/config"
)

func TestTheImageSourceDecidesAVersionThatIsLeftOpen(t *testing.T) {
	for source, want := range map[string]string{"registry": "v1.37.0", "packages": config.DefaultKubernetesVersion} {
		t.Setenv(imageSourceVariable, source)
		documents, _, err := DryRun(nil, CreateOptions{})
		if err != nil || !strings.Contains(string(documents), "kubernetesVersion: "+want) {
			t.Errorf("from %s, want %s; got the error %v and:\n%s", source, want, err, documents)
		}
	}
}

func TestADryRunSaysThatAConnectedClustersRangesArePickedLater(t *testing.T) {
	given := config.Networking{PodSubnet: "10.1.0.0/16", ServiceSubnet: "10.2.0.0/16"}
	for want, networking := range []config.Networking{given, {}} {
		_, warnings, err := DryRun(&config.Cluster{Connect: []string{"east"}, Networking: networking}, CreateOptions{})
		if err != nil || len(warnings) != want {
			t.Errorf("with %+v, the warnings are %q and the error is %v; want %d warnings", networking, warnings, err, want)
		}
	}
}
