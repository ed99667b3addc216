package harness

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/kjointest"
)

// Cluster is a cluster under test.
type Cluster struct {
	*cluster.Cluster
	// CLI has the cluster's entry in its kubeconfig.
	CLI CLI
	// loaded is done once the probe's image is in the nodes.
	loaded *sync.Once
}

// New creates a cluster for one test.
func New(t testing.TB, options kjointest.Options) *Cluster {
	t.Helper()
	cli := NewCLI(t)
	if options.Snapshot == "" {
		options.Config = ConfigWithDistribution(options.Config)
	}
	made := kjointest.New(t, options)
	cli.Kubeconfig = made.KubeconfigPath
	return &Cluster{Cluster: made.Cluster, CLI: cli, loaded: new(sync.Once)}
}

// Create runs `kjoin create cluster` with a new name and further arguments.
func (c CLI) Create(t testing.TB, prefix string, args ...string) *Cluster {
	t.Helper()
	name := c.Reserve(t, prefix)
	c.Run(t, append([]string{"create", "cluster", "--name", name}, args...)...)
	return c.Open(t, name)
}

// Open returns a cluster that the CLI has created, and saves its logs if the test fails.
func (c CLI) Open(t testing.TB, name string) *Cluster {
	t.Helper()
	provider, err := cluster.Connect(t.Context(), cluster.Options{})
	Check(t, err)
	t.Cleanup(func() { _ = provider.Close() })
	found, err := provider.Get(t.Context(), name)
	Check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			// The test's own temporary folder would go with it.
			dir := filepath.Join(os.TempDir(), "kjoin-"+name+"-logs")
			t.Logf("saving logs in %s: %v", dir, found.ExportLogs(context.WithoutCancel(t.Context()), dir))
		}
	})
	return &Cluster{Cluster: found, CLI: c, loaded: new(sync.Once)}
}

// Kjoin runs a kjoin command on this cluster, which must succeed.
func (c *Cluster) Kjoin(t testing.TB, args ...string) Result {
	t.Helper()
	return c.CLI.Run(t, append([]string{args[0], "--name", c.Name()}, args[1:]...)...)
}

// Node returns the full name of a node such as "worker2".
func (c *Cluster) Node(short string) string { return c.Name() + "-" + short }

// Describe returns the cluster's Info.
func (c *Cluster) Describe(t testing.TB) cluster.Info {
	t.Helper()
	info, err := c.Info(t.Context())
	Check(t, err)
	return info
}

// Client returns a client for what the host's kubeconfig says now.
func (c *Cluster) Client(t testing.TB) kubernetes.Interface {
	t.Helper()
	client, err := kubernetes.NewForConfig(c.restConfig(t))
	Check(t, err)
	return client
}

func (c *Cluster) restConfig(t testing.TB) *rest.Config {
	t.Helper()
	file, err := clientcmd.LoadFromFile(c.CLI.Kubeconfig)
	Check(t, err)
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, c.Describe(t).Context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	Check(t, err)
	config.QPS, config.Timeout = -1, 30*time.Second
	config.WarningHandler = rest.NoWarnings{}
	return config
}

// OnNode runs a shell script as root in a node, and returns its trimmed output.
func (c *Cluster) OnNode(t testing.TB, node, script string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	code, err := c.Exec(t.Context(), node, cluster.ExecOptions{Command: []string{"bash", "-ec", script}, Stdout: &stdout, Stderr: &stderr})
	if err != nil || code != 0 {
		t.Fatalf("%s on %s: exit %d, %v\n%s%s", script, node, code, err, &stdout, &stderr)
	}
	return strings.TrimSpace(stdout.String())
}

// Probe returns the probe's image, once it is in the nodes and in those added later.
func (c *Cluster) Probe(t testing.TB) string {
	t.Helper()
	image := ProbeImage(t)
	c.loaded.Do(func() {
		_, err := c.LoadImages(t.Context(), []string{image}, cluster.LoadOptions{})
		Check(t, err)
	})
	return image
}

// LoadProbe loads the probe's image with the cluster's CLI. Otherwise the checkout's library loads it on first use.
func (c *Cluster) LoadProbe(t testing.TB) {
	t.Helper()
	c.loaded.Do(func() { c.Kjoin(t, "load", "docker-image", ProbeImage(t)) })
}
