//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/kjointest"
	"github.com/kjoin/kjoin/test/internal/harness"
)

func TestStack(t *testing.T) {
	inLane(t)
	cli := harness.NewCLI(t)
	file, archived := prepareStack(t, &cli)
	name := cli.Reserve(t, "stack")
	created := cli.Run(t, "create", "cluster", "--name", name, "--config", file, "--wait", "3m")
	t.Log(created.Stderr)
	c := cli.Open(t, name)
	kubectl := func(args string) string { return c.OnNode(t, "control-plane", "kubectl "+args) }

	harness.Stage(t, "the app answers at the first try", func(t *testing.T) {
		harness.Contains(t, created.Stderr, fmt.Sprint("http://app.localhost:", checkGateway(t, c)))
	})
	harness.Stage(t, "kubectl top works at the first try", func(t *testing.T) {
		harness.Contains(t, kubectl("top nodes"), c.Node("control-plane"), c.Node("worker"))
		harness.Contains(t, kubectl("-n shop top pods"), "db-0", "web-")
	})
	harness.Stage(t, "each entry is installed", func(t *testing.T) {
		kubectl("-n shop get shelf/first")
		harness.Equal(t, "the Job's successes", kubectl("-n shop get job/test-migrate -o jsonpath={.status.succeeded}"), "1")
		harness.Equal(t, "the charts' versions", kubectl("get configmap indexed pushed -o jsonpath={..data.version}"), "0.1.0 0.1.0")
	})
	harness.Stage(t, "a later entry waits for a webhook", func(t *testing.T) {
		ready := kubectl(`-n shop get pod/guard -o 'jsonpath={.status.conditions[?(@.type=="Ready")].lastTransitionTime}'`)
		if applied := kubectl("get configmap/settings -o jsonpath={.metadata.creationTimestamp}"); applied < ready {
			t.Errorf("the entry was applied at %s, and the webhook was Ready at %s", applied, ready)
		}
	})
	harness.Stage(t, "an HPA scales", func(*testing.T) {
		kubectl("-n shop wait deployment/worker --for=jsonpath={.status.readyReplicas}=2 --timeout 90s")
	})
	harness.Stage(t, "the first checkpoint has the stack", func(t *testing.T) {
		kubectl("-n shop delete ingress/web service/web")
		c.Kjoin(t, "reset", "cluster")
		harness.Eventually(t, harness.Patience, func() error { return fetchPage(t, c, "shop", "web-") })
	})
	harness.Stage(t, "a tag that is loaded again leaves no image behind", func(t *testing.T) { checkReplacedImage(t, c, archived) })
	harness.Stage(t, "an apply changes only what differs", func(t *testing.T) { checkStackApplies(t, c, file) })
	slowStage(t, "new nodes have metrics and images", func(t *testing.T) {
		c.Kjoin(t, "add", "node", "--role", "control-plane")
		harness.Contains(t, c.OnNode(t, "control-plane2", "crictl images"), "traefik", "metrics-server", "archived")
		awaitMetrics(t, c, 3)
		c.Kjoin(t, "delete", "node", "control-plane2", "--force")
	})
	slowStage(t, "a clone has its own gateway and metrics", func(t *testing.T) {
		clone := cli.Create(t, "clone", "--from-snapshot", c.Snapshot(t))
		harness.Eventually(t, harness.Patience, func() error { return fetchPage(t, clone, "shop", "web-") })
		awaitMetrics(t, clone, 2)
	})
	slowStage(t, "an apply removes the stack, and installs it again", func(t *testing.T) {
		harness.Contains(t, c.ApplyConfig(t, 1, applyNodes("")).Stderr, "shop", "--force")
		c.ApplyConfig(t, 0, applyNodes(""), "--force")
		harness.Equal(t, "what is left", kubectl("get namespace/shop configmap/indexed ingressclass/traefik --ignore-not-found"), "")
		c.Kjoin(t, "apply", "cluster", "--config", file)
		checkGateway(t, c)
	})
	harness.Stage(t, "the status does not vouch for the pods of a node that is down", func(t *testing.T) {
		c.Kjoin(t, "stop", "node", "worker", "--force")
		status := c.CLI.Fail(t, 1, "status", "--name", name).Stdout
		harness.Equal(t, "the stack is called ok", regexp.MustCompile(`stack +ok`).MatchString(status), false)
		harness.Equal(t, "CoreDNS is blamed", strings.Contains(status, "no replica of CoreDNS"), false)
	})
}

func checkStackApplies(t *testing.T, c *harness.Cluster, file string) {
	apply := func() string { return c.Kjoin(t, "apply", "cluster", "--config", file).Stderr }
	harness.Contains(t, apply(), "Nothing has changed")
	c.OnNode(t, "control-plane", "kubectl delete configmap/settings")
	harness.Contains(t, c.CLI.Fail(t, 1, "status", "--name", c.Name()).Stdout, "ConfigMap default/settings", "http://localhost:")
	harness.Contains(t, apply(), "apply ConfigMap default/settings\n", "create checkpoint")
	c.Kjoin(t, "status")
}

// checkGateway returns the gateway's port, once an Ingress and an HTTPRoute have answered there.
func checkGateway(t *testing.T, c *harness.Cluster) int {
	harness.Check(t, fetchPage(t, c, "shop", "web-"))
	harness.Check(t, fetchPage(t, c, "db", "db-0"))
	return gatewayPort(t, c)
}

func gatewayPort(t *testing.T, c *harness.Cluster) int {
	ports, err := c.Ports(t.Context())
	harness.Check(t, err)
	harness.Equal(t, "the port's add-on and address", ports[0].Addon+" "+ports[0].HostAddress, "gateway 127.0.0.1")
	return ports[0].HostPort
}

// fetchPage asks as a browser does for http://SITE.localhost:PORT.
func fetchPage(t *testing.T, c *harness.Cluster, site, want string) error {
	port := gatewayPort(t, c)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, fmt.Sprint("http://127.0.0.1:", port), nil)
	harness.Check(t, err)
	request.Host, request.Close = fmt.Sprintf("%s.localhost:%d", site, port), true
	response, err := (&http.Client{Timeout: harness.Patience / 10}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if !strings.HasPrefix(string(page), want) {
		return fmt.Errorf("%s answers %s: %s", request.Host, response.Status, page)
	}
	return err
}

func awaitMetrics(t *testing.T, c *harness.Cluster, nodes int) {
	harness.Eventually(t, harness.Patience, func() error {
		top := c.OnNode(t, "control-plane", "kubectl top nodes --no-headers 2>&1 || true")
		if strings.Count(top, "Mi") != nodes {
			return fmt.Errorf("kubectl top says %s", top)
		}
		return nil
	})
}

func checkReplacedImage(t *testing.T, c *harness.Cluster, name string) {
	const count = "crictl images --quiet | wc -l"
	source := strings.TrimSpace(harness.Docker(t, "create", "--network", "none", harness.ProbeImage(t)))
	t.Cleanup(func() { harness.TryDocker("rm", source) })
	var counts []string
	for _, build := range []string{"1", "2"} {
		id := strings.TrimSpace(harness.Docker(t, "commit", "--change", "ENV BUILD="+build, source, name))
		t.Cleanup(func() { harness.TryDocker("rmi", id) })
		c.Kjoin(t, "load", "docker-image", name)
		c.OnNode(t, "control-plane", "kubectl -n shop rollout restart deployment/worker; kubectl -n shop rollout status deployment/worker")
		counts = append(counts, c.OnNode(t, "worker", count))
	}
	harness.Equal(t, "the number of images", counts[1], counts[0])
	// The first image also had the probe's own name.
	harness.Contains(t, c.OnNode(t, "worker", "crictl inspecti "+harness.ProbeImage(t)), "repoTags")
}

func TestStackThatCannotStart(t *testing.T) {
	inLane(t)
	cli, folder := harness.NewCLI(t), stackFolder(t)
	name := cli.Reserve(t, "crash")
	create := func(code int, fields string) string {
		file := cli.WriteFile(t, "cluster.yaml", "kind: Cluster\napiVersion: kjoin/v1alpha1\n"+fields)
		return cli.Fail(t, code, "create", "cluster", "--name", name, "--config", file, "--log-dir", "logs").Stderr
	}
	harness.Contains(t, create(2, "images: [kjoin.invalid/absent:dev]"), "the engine has no image kjoin.invalid/absent:dev")

	said := create(1, fmt.Sprintf("images: [%q]\nmanifests: [%s/crash.yaml]", harness.ProbeImage(t), folder))
	t.Log(said)
	harness.Contains(t, said, "Deployment default/web", "crash.yaml:6", "exits with 1", "open /missing", "REDACTED")
	logs := os.DirFS(filepath.Join(cli.Dir, "logs"))
	harness.Check(t, fs.WalkDir(logs, ".", func(path string, _ fs.DirEntry, err error) error {
		text, _ := fs.ReadFile(logs, path) // a folder has none
		if strings.Contains(said+string(text), "swordfish") {
			return fmt.Errorf("the message or %s has the Secret's value", path)
		}
		return err
	}))
	harness.AssertGone(t, name)

	slowStage(t, "a chart's hook fails", func(t *testing.T) {
		withHelm(t, &cli)
		said := create(1, fmt.Sprintf("images: [%q]\ncharts: [{name: db, chart: %s/hook}]", harness.ProbeImage(t), folder))
		harness.Contains(t, said, "install the chart db", "default/migrate-", "open /missing")
	})
	slowStage(t, "it starts with the network plugin that it brings", func(t *testing.T) {
		c := harness.New(t, kjointest.Options{Config: &config.Cluster{
			Networking: config.Networking{DisableDefaultCNI: true},
			Images:     []string{harness.ProbeImage(t)}, Manifests: []config.Manifest{{Path: filepath.Join(folder, "cni.yaml")}},
		}})
		c.AssertDNS(t, "")
		harness.Check(t, c.Client(t).CoreV1().Pods("default").Delete(t.Context(), "app", metav1.DeleteOptions{}))
		c.Kjoin(t, "reset", "cluster")
		harness.Equal(t, "the app", c.OnNode(t, "control-plane", "kubectl get pod/app -o jsonpath={.status.phase}"), "Running")
	})
}
