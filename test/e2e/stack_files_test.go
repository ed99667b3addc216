//go:build e2e

package e2e

import (
	"encoding/pem"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/kjoin/kjoin/test/internal/harness"
)

// stackFolder copies testdata/stack to a new folder, with some words replaced.
func stackFolder(t *testing.T, replacements ...string) string {
	folder, source := t.TempDir(), os.DirFS("testdata/stack")
	replacer := strings.NewReplacer(append(replacements, "PROBE", harness.ProbeImage(t))...)
	harness.Check(t, os.CopyFS(folder, source))
	harness.Check(t, fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(source, path)
		harness.Check(t, err)
		return os.WriteFile(filepath.Join(folder, path), []byte(replacer.Replace(string(text))), 0o600)
	}))
	return folder
}

// withHelm puts helm on a CLI's PATH, with a variable that would send it to another cluster. It returns helm itself.
func withHelm(t *testing.T, cli *harness.CLI) harness.CLI {
	path := harness.FromConda(t, "helm", "kubernetes-helm=4")
	cli.Env = append(cli.Env, "PATH="+filepath.Dir(path)+":"+os.Getenv("PATH"), "HELM_CACHE_HOME="+t.TempDir(),
		"HELM_KUBEAPISERVER=https://127.0.0.1:1")
	helm := *cli
	helm.Path = path
	return helm
}

// prepareStack makes what testdata/stack/cluster.yaml names, and returns that file's copy and the archived image's name.
// It gives the CLI helm, and the CA of a server that is a chart repository, a registry and a host of manifests.
func prepareStack(t *testing.T, cli *harness.CLI) (file, archived string) {
	served, mux := t.TempDir(), http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(served)))
	mux.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)
	ca := cli.WriteFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	cli.Env = append(cli.Env, "SSL_CERT_DIR=/etc/ssl/certs:"+filepath.Dir(ca))
	helm := withHelm(t, cli)

	charts := strings.Replace(server.URL, "https", "oci", 1) + "/charts"
	archived = "kjoin.invalid/" + harness.Name("archived") + ":dev"
	folder := stackFolder(t, "SERVER", server.URL, "REGISTRY", charts, "ARCHIVED", archived,
		"kind: Cluster\n", "kind: Cluster\n"+harness.DistributionFields())
	harness.Docker(t, "tag", harness.ProbeImage(t), archived)
	harness.Docker(t, "save", "--output", filepath.Join(folder, "worker.tar"), archived)
	harness.Docker(t, "rmi", archived)
	for _, version := range []string{"0.1.0", "0.2.0"} {
		helm.Run(t, "package", filepath.Join(folder, "db"), "--version", version, "--destination", served)
		helm.Run(t, "push", filepath.Join(served, "db-"+version+".tgz"), charts)
	}
	helm.Run(t, "repo", "index", served)
	const settings = "\ufeffapiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: settings}\r\n"
	harness.Check(t, os.WriteFile(filepath.Join(served, "settings.yaml"), []byte(settings), 0o600))
	harness.Check(t, os.WriteFile(filepath.Join(folder, "values, mine.yaml"), []byte("serve: true"), 0o600))
	return filepath.Join(folder, "cluster.yaml"), archived
}
