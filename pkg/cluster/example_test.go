package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"k8s.io/client-go/kubernetes"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/config"
)

// Create a cluster, grow it, and delete it.
func Example() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	provider, err := cluster.Connect(ctx, cluster.Options{OnEvent: func(e cluster.Event) {
		if e.Type == cluster.StepDone {
			log.Println(e.Step, e.Node)
		}
	}})
	if err != nil {
		return err
	}
	defer provider.Close()

	demo, err := provider.Create(ctx, &config.Cluster{Name: "demo"}, cluster.CreateOptions{NoKubeconfig: true})
	if err != nil {
		return err
	}
	defer func() {
		_, deleteErr := provider.Delete(context.WithoutCancel(ctx), demo.Name(), cluster.DeleteOptions{NoKubeconfig: true})
		err = errors.Join(err, deleteErr)
	}()

	added, err := demo.AddNodes(ctx, cluster.AddOptions{Count: 2})
	if err != nil {
		return err
	}
	settings, err := demo.RESTConfig(ctx)
	if err != nil {
		return err
	}
	version, err := kubernetes.NewForConfigOrDie(settings).Discovery().ServerVersion()
	fmt.Println(added, "run", version)
	return err
}

// Tell one kind of failure from another, and show what to do about it.
func ExampleError() {
	_, err := cluster.Connect(context.Background(), cluster.Options{DockerHost: "unix:///no/such/socket"})
	fmt.Println("no engine:", errors.Is(err, cluster.ErrNoEngine))
	if details, ok := errors.AsType[*cluster.Error](err); ok {
		log.Println(details.Err, details.Fix)
	}
	// Output: no engine: true
}

// See what kubeadm would be given, with no engine.
func ExampleDryRun() {
	cfg := &config.Cluster{Networking: config.Networking{PodSubnet: "10.9.0.0/16"}}
	documents, _, err := cluster.DryRun(cfg, cluster.CreateOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(string(documents)) {
		if strings.HasPrefix(line, "controlPlaneEndpoint:") {
			fmt.Print(line)
		}
	}
	// Output: controlPlaneEndpoint: kjoin-api:6443
}
