package actions_test

import (
	"crypto/tls"
	"errors"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/create/actions"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

func TestConfigWritesTheDocumentsAndTheKeys(t *testing.T) {
	n, in := newNode(), bootstrapInput(t)
	in.Host.Time = time.Date(2001, 2, 3, 4, 5, 0, 0, time.UTC)
	keys := []node.File{{Path: "/etc/kubernetes/pki/sa.key", Mode: 0o600, Data: []byte("key")}}
	out, err := actions.Config(t.Context(), n, in, keys...)
	must(t, err)
	want(t, "the documents", n.text(nodefs.KubeadmConfig), string(out.Config))
	want(t, "the given key", n.text(nodefs.Keys+"/etc/kubernetes/pki/sa.key"), "key")
	want(t, "the caller's list of keys", keys[0].Path, "/etc/kubernetes/pki/sa.key")
	want(t, "the kubelet is held", n.has(nodefs.HoldKubelet), true)
	want(t, "the commands", n.takeCommands(), nil)
	for path, file := range n.files {
		if path != nodefs.Keys+nodefs.KindVersion && !strings.HasSuffix(path, ".crt") {
			want(t, "the mode of "+path, file.Mode, fs.FileMode(0o600))
		}
	}
	want(t, "kind's version", n.text(nodefs.Keys+nodefs.KindVersion), in.Version)
	want(t, "kind's documents", strings.Count(n.text(nodefs.Keys+nodefs.KindKubeadmConfig), "\nkind: "), 5)
	const serving = nodefs.Keys + "/var/lib/kubelet/pki/kubelet"
	pair, err := tls.X509KeyPair(n.files[serving+".crt"].Data, n.files[serving+".key"].Data)
	must(t, err)
	must(t, pair.Leaf.VerifyHostname("demo-node"))
	if in.Host.Time.Before(pair.Leaf.NotBefore) || in.Host.Time.After(pair.Leaf.NotAfter) {
		t.Errorf("the kubelet's certificate starts at %s, which is not by the host's clock", pair.Leaf.NotBefore)
	}
}

func TestConfigHoldsOnlyTheBootstrapNodesKubelet(t *testing.T) {
	n := newNode()
	_, err := actions.Config(t.Context(), n, input(t, config.Worker))
	must(t, err)
	want(t, "the kubelet is held", n.has(nodefs.HoldKubelet), false)
}

func TestConfigWritesNothingForBadInput(t *testing.T) {
	n, in := newNode(), bootstrapInput(t)
	in.Version = "latest"
	if _, err := actions.Config(t.Context(), n, in); !errors.Is(err, failure.ErrInvalid) || len(n.files) > 0 {
		t.Errorf("got %v and %d files", err, len(n.files))
	}
}
