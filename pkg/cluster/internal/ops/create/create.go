// Package create makes clusters and adds nodes to them. It decides which action
// runs on which node after which others, and undoes a command that fails.
package create

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/hostcheck"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create/actions"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Options are those of both creating a cluster and adding to one.
type Options struct {
	// Wait limits the command, from when the images exist; 0 is actions.DefaultWait.
	Wait time.Duration
	// NoWait ends the command when the nodes have joined.
	NoWait bool
	// Kubeconfig is the file to write; empty follows kubectl's rule.
	Kubeconfig   string
	NoKubeconfig bool
	// Retain keeps what a failed command made.
	Retain bool
	// LogDir is where logs are saved on failure; by default a folder in the working one.
	LogDir string
	Token  string
	// Kind follows kind's conventions, under which Wait limits only the wait for
	// readiness, and running out of it is no failure.
	Kind bool
}

// limit is how long the whole plan may take.
func (o Options) limit() time.Duration {
	if o.Kind {
		return actions.DefaultWait + o.Wait
	}
	return cmp.Or(o.Wait, actions.DefaultWait)
}

// job is one command's work.
type job struct {
	*actions.Env
	options Options
	// nodes are those that the command makes.
	nodes []*actions.Node
	// balancer and registry are the images of the companions that it makes, if any.
	balancer, registry string
	apiPort            engine.Port
	// picked is the host ports that are spoken for, though nothing listens there yet.
	picked map[int]bool
}

// Cluster creates a cluster from a resolved config.
func Cluster(ctx context.Context, site backend.Backend, resolved *config.Cluster, options Options) error {
	j, err := newJob(site, resolved, options)
	if err != nil {
		return err
	}
	// Mistakes that show without an image are reported before one is built.
	j.guessImages()
	if _, err := j.render(); err != nil {
		return err
	}
	if !options.NoKubeconfig {
		if err := kubeconfig.Check(options.Kubeconfig); err != nil {
			return err
		}
	}
	if _, err := state.Find(ctx, site.Engine, resolved.Name); err == nil {
		return j.Record.ErrExists()
	} else if !errors.Is(err, failure.ErrNotFound) {
		return err
	}
	if err := j.prepare(ctx); err != nil {
		return err
	}

	limited, cancel := deadline.Within(ctx, options.limit())
	defer cancel()
	defer j.closeAPI()
	if err := deadline.WithCause(limited, j.build(limited)); err != nil {
		return j.undoCreate(ctx, err)
	}
	return nil
}

func newJob(site backend.Backend, resolved *config.Cluster, options Options) (*job, error) {
	record := &state.Record{
		Format:   state.Format,
		Identity: state.Identity{Name: resolved.Name, ID: strings.ToLower(rand.Text()[:12]), Kind: options.Kind},
		Config:   resolved,
		Proxy:    state.Proxy{HTTP: proxyVariable("HTTP_PROXY"), HTTPS: proxyVariable("HTTPS_PROXY"), No: proxyVariable("NO_PROXY")},
	}
	j, err := jobFor(site, record, options)
	if err != nil {
		return nil, err
	}
	workers := false
	for slot, name := range resolved.NodeNames() {
		node := &actions.Node{Name: name, Slot: slot, Config: resolved.Nodes[slot]}
		if node.IsControlPlane() && j.Source == nil {
			node.Bootstrap, j.Source = true, node
		}
		workers = workers || !node.IsControlPlane()
		j.nodes = append(j.nodes, node)
	}
	for _, node := range j.nodes {
		node.TakeWorkloads = !workers
	}
	return j, nil
}

func jobFor(site backend.Backend, record *state.Record, options Options) (*job, error) {
	token, err := chooseToken(options.Token, record.Config.Networking.APIServerAddress)
	env := &actions.Env{Backend: site, Record: record, Token: token, LoginToken: loginToken(token)}
	if !options.NoWait {
		env.Wait = options.limit()
	}
	return &job{Env: env, options: options, picked: map[int]bool{}}, err
}

func proxyVariable(name string) string {
	return cmp.Or(os.Getenv(name), os.Getenv(strings.ToLower(name)))
}

// prepare does all that can be done before anything of the cluster is made.
func (j *job) prepare(ctx context.Context) (err error) {
	cfg := j.Record.Config
	if err := hostcheck.Before(j.Backend, cfg); err != nil {
		return err
	}
	images := map[string]nodeimage.Image{}
	for _, node := range j.nodes {
		image, known := images[node.Config.Image]
		if !known && node.Config.Image == "" {
			image, err = j.Images.ForVersion(ctx, cfg.KubernetesVersion)
		} else if !known {
			image, err = j.Images.Named(ctx, node.Config.Image)
		}
		if err != nil {
			return err
		}
		images[node.Config.Image], node.Image = image, image
		j.Record.Images = append(j.Record.Images, image)
	}
	if len(j.controlPlanes()) > 1 {
		if j.balancer, err = j.Images.Companion(ctx, nodeimage.HAProxy()); err != nil {
			return err
		}
	}
	if cfg.LocalRegistry != nil {
		if j.registry, err = j.Images.Companion(ctx, nodeimage.Distribution()); err != nil {
			return err
		}
	}
	if err := j.pickPorts(ctx); err != nil {
		return err
	}
	warnings, err := j.render()
	for _, warning := range warnings {
		j.Events.Warnf("%s", warning)
	}
	if err != nil {
		return err
	}
	return hostcheck.Probe(ctx, j.Backend, j.Record, j.Source.Image.Ref)
}

// build makes the cluster.
func (j *job) build(ctx context.Context) error {
	err := j.Events.Step("network", "", func() error {
		if err := j.Record.ClaimName(ctx, j.Engine, j.Source.Image.Ref); err != nil {
			return err
		}
		return j.place(ctx)
	})
	if err != nil {
		return err
	}
	if err := j.Execute(ctx, j.createPlan(), true); err != nil {
		return err
	}
	if j.options.NoKubeconfig {
		return nil
	}
	return j.Events.Step("kubeconfig", "", func() error {
		cluster, err := j.Open(ctx, j.Record.Name)
		if err != nil {
			return err
		}
		entry, err := cluster.HostEntry(ctx)
		if err == nil {
			_, err = kubeconfig.Write(ctx, j.options.Kubeconfig, entry)
		}
		return err
	})
}

func (j *job) controlPlanes() []*actions.Node {
	var found []*actions.Node
	for _, node := range j.nodes {
		if node.IsControlPlane() {
			found = append(found, node)
		}
	}
	return found
}

func (j *job) closeAPI() {
	if j.API != nil {
		j.API.Close()
	}
}

// checkRoom refuses more nodes than have an address and a pod range.
func (j *job) checkRoom() error {
	last := j.nodes[len(j.nodes)-1].Slot
	if room := j.Record.Network.Slots(); last >= room {
		return failure.WithFix(failure.Errorf(failure.ErrInvalid, "the network %s has room for %d nodes of this cluster", j.Record.Network.Name, room), "use a larger subnet")
	}
	if room := j.Record.Pods().Slots(); last >= room && !j.Record.Config.Networking.DisableDefaultCNI {
		return failure.WithFix(failure.Errorf(failure.ErrInvalid, "the pod range %s has room for %d nodes", j.Record.Facts.PodSubnets, room), "use a larger podSubnet")
	}
	return nil
}
