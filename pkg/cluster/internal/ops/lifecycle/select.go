package lifecycle

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/current"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/spread"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// Select returns the names of the nodes, real and simulated, whose labels match a selector.
// While the API is down, it goes by the labels that the nodes registered with.
func Select(ctx context.Context, b backend.Backend, name, selector string) (names []string, _ error) {
	parsed, err := labels.Parse(selector)
	if err != nil || parsed.Empty() {
		return nil, failure.Errorf(failure.ErrInvalid, "%q is not a label selector such as zone=a", selector)
	}
	cluster, err := b.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	all, err := labelsInAPI(ctx, cluster)
	if err != nil && ctx.Err() == nil {
		b.Events.Noticef("the API does not answer, so only the labels of the nodes' config count")
		all, err = labelsInConfig(ctx, cluster)
	}
	for name, set := range all {
		if parsed.Matches(set) {
			names = append(names, name)
		}
	}
	if err == nil && len(names) == 0 {
		err = failure.Errorf(failure.ErrNotFound, "no node of the cluster %q matches %s", name, selector)
	}
	return state.Union(names), err
}

func labelsInAPI(ctx context.Context, cluster *backend.Cluster) (map[string]labels.Set, error) {
	ctx, cancel := deadline.Within(ctx, time.Minute)
	defer cancel()
	api, _, err := cluster.API(ctx)
	if err != nil {
		return nil, err
	}
	defer api.Close()
	objects, err := api.AllNodes(ctx)
	all, summaries := map[string]labels.Set{}, kube.Summarize(objects)
	for _, n := range cluster.Nodes() {
		if found, registered := kube.FindNode(summaries, n.Hostname(), n.Addresses); registered {
			all[n.Name()] = objects[slices.IndexFunc(objects, func(object corev1.Node) bool { return object.Name == found.Name })].Labels
		}
	}
	simulated, listErr := api.SimulatedNodes(ctx)
	for _, object := range simulated {
		all[object.Name] = object.Labels
	}
	return all, cmp.Or(err, listErr)
}

func labelsInConfig(ctx context.Context, cluster *backend.Cluster) (map[string]labels.Set, error) {
	nodes, err := current.Nodes(ctx, cluster)
	all := map[string]labels.Set{}
	for _, n := range nodes {
		set := labels.Merge(spread.WithZone(n.Config, n.EngineName).Labels, labels.Set{corev1.LabelHostname: n.Hostname()})
		if n.Role == state.ControlPlane {
			set["node-role.kubernetes.io/control-plane"] = ""
		}
		all[n.Name()] = set
	}
	return all, err
}
