// Package cluster creates and manages Kubernetes clusters whose nodes are Docker
// containers. It does all that the kjoin command does.
//
// Start with [Connect]. Nothing here prints or exits: progress arrives through
// [Options.OnEvent], and a call stops, undoing its work, when its context ends.
// For tests, package kjointest is shorter.
package cluster

import (
	"cmp"
	"context"
	"os"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
)

const imageSourceVariable = "KJOIN_IMAGE_SOURCE"

// Options say which engine to use, and how. The zero value is ready to use.
type Options struct {
	// DockerHost is the engine's address. Empty follows DOCKER_HOST and Docker's
	// contexts. If those name no engine and no Docker answers, Podman is tried.
	DockerHost string
	// Podman selects Podman even if Docker answers, unless DockerHost is set. It follows CONTAINER_HOST.
	Podman bool
	// ImageSource is "registry" or "packages", to force where images come from.
	// Empty follows KJOIN_IMAGE_SOURCE, and without that tries the registry first.
	ImageSource string
	// KindCompatible makes new clusters follow kind's conventions: kubeconfig
	// entries named kind-NAME, the shared network "kind", kind's container
	// labels, and a wait for readiness that only warns when it runs out.
	KindCompatible bool
	// OnEvent receives progress and warnings, one call at a time.
	OnEvent func(Event)
}

func (o Options) open(ctx context.Context) (*engine.Client, error) {
	if o.Podman && o.DockerHost == "" {
		return engine.OpenPodman(ctx)
	}
	return engine.Open(ctx, o.DockerHost)
}

// Provider manages the clusters on one Docker engine. It is safe for concurrent use.
type Provider struct {
	backend backend.Backend
}

// Connect returns a Provider once the engine has answered.
func Connect(ctx context.Context, options Options) (*Provider, error) {
	source, err := nodeimage.ParseSource(cmp.Or(options.ImageSource, os.Getenv(imageSourceVariable)))
	if err != nil {
		return nil, err
	}
	docker, err := options.open(ctx)
	if err != nil {
		return nil, err
	}
	host, err := docker.Info(ctx)
	if err != nil {
		_ = docker.Close()
		return nil, err
	}
	events := options.sink()
	if host.StoppedDocker != "" {
		events.Warnf("Docker does not answer at %s, so kjoin uses Podman and does not see Docker's clusters", host.StoppedDocker)
	}
	conventions := backend.OwnConventions()
	if options.KindCompatible {
		conventions = backend.KindConventions()
	}
	connection := backend.Connection{Client: docker}
	return &Provider{backend: backend.Backend{
		Engine: connection, Host: host, Events: events, Conventions: conventions,
		Dial: kube.Dial, DialEtcd: etcd.Dial, NewKey: pki.NewKey,
		Images: nodeimage.Builder{Engine: connection, Architecture: host.Architecture, Source: source, Events: events},
	}}, nil
}

// Close releases the connection to the engine. Clusters keep running.
func (p *Provider) Close() error { return p.backend.Engine.Close() }

// Cluster is a handle on a cluster. It holds nothing but the name, so it stays
// good however the cluster changes.
type Cluster struct {
	provider *Provider
	name     string
}

// Name returns the cluster's name.
func (c *Cluster) Name() string { return c.name }

// Get returns a cluster in any state. If there is none, the error matches
// [ErrNotFound] and names those that exist.
func (p *Provider) Get(ctx context.Context, name string) (*Cluster, error) {
	if _, err := state.Find(ctx, p.backend.Engine, name); err != nil {
		return nil, err
	}
	return &Cluster{provider: p, name: name}, nil
}

// BuildOptions say what node image to build.
type BuildOptions struct {
	// KubernetesVersion is as in a config. By default it is that of the binaries in From, or the image source's default.
	KubernetesVersion string
	// From is a folder of Kubernetes binaries to use.
	From string
	// Image is the result's name. By default it is the one that Create looks for.
	Image string
}

// BuildNodeImage pulls or builds a node image, reusing each part that is up to date,
// and returns its name. Create does the same when it has to.
func (p *Provider) BuildNodeImage(ctx context.Context, options BuildOptions) (string, error) {
	defer nodeimage.Use()()
	asked := config.Cluster{KubernetesVersion: options.KubernetesVersion, Nodes: []config.Node{{Image: options.Image}}}
	resolved, err := create.Resolve(&asked, nil)
	if err != nil {
		return "", err
	}
	image, err := p.backend.Images.Build(ctx, nodeimage.Request{Version: resolved.KubernetesVersion, From: options.From, Name: options.Image})
	if err != nil {
		return "", err
	}
	return image.Ref, nil
}
