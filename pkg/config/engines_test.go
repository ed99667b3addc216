package config_test

import (
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/config"
)

func TestWhatSeveralEnginesRefuse(t *testing.T) {
	two := []string{"a", "b"}
	for want, cluster := range map[string]config.Cluster{
		"engines: needs two or more":                  {Engines: two[:1]},
		`engines[1]: "a" is listed twice`:             {Engines: []string{"a", "a"}},
		`engines[1]: "" cannot name a zone`:           {Engines: []string{"a", ""}},
		`engines[0]: "a,b" cannot name a zone`:        {Engines: []string{"a,b", "c"}},
		`nodes[0].engine: "a" is not listed`:          {Nodes: []config.Node{{Engine: "a"}}},
		"nodes[1].engine: must be a":                  {Engines: two, Nodes: []config.Node{{Role: config.Worker, Engine: "b"}, {Engine: "b"}}},
		"sharedStorage: is a volume of one engine":    {Engines: two, SharedStorage: true},
		"networking.network: cannot be set":           {Engines: two, Networking: config.Networking{Network: "kind"}},
		"networking.ipFamily: must be ipv4":           {Engines: two, Networking: config.Networking{IPFamily: config.DualStack}},
		"networking.encryptOverlay: is for a cluster": {Networking: config.Networking{OverlayEncrypted: new(true)}},
	} {
		if _, _, err := cluster.Resolve(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %q", err, want)
		}
	}
}

func TestAFileMayLeaveItsEnginesAndDistributionToFlags(t *testing.T) {
	for fields, flag := range map[string]func(*config.Cluster){
		"networking: {encryptOverlay: true}":     func(c *config.Cluster) { c.Engines = []string{"a", "b"} },
		"nodes: [{}, {role: worker, engine: b}]": func(c *config.Cluster) { c.Engines = []string{"a", "b"} },
		"k0sConfigPatches: ['spec: {}']":         func(c *config.Cluster) { c.Distribution = config.K0s },
		"k0sBinary: k0s":                         func(c *config.Cluster) { c.Distribution = config.K0s },
	} {
		cluster, err := config.Read(strings.NewReader("kind: Cluster\napiVersion: kjoin/v1alpha1\n" + fields))
		if err != nil {
			t.Fatalf("%s: %v", fields, err)
		}
		if _, _, err := cluster.Resolve(); err == nil {
			t.Errorf("%s is accepted without the flag", fields)
		}
		flag(cluster)
		if _, _, err := cluster.Resolve(); err != nil {
			t.Errorf("%s with the flag: %v", fields, err)
		}
	}
}
