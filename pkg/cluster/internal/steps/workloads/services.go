package workloads

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

// syncPatience is longer than kube-proxy holds a change back by default.
const syncPatience = 3 * time.Second

// sliceController manages the EndpointSlices of Services that have selectors.
const sliceController = "endpointslice-controller.k8s.io"

// checkEndpoints fails while a Service lists one of some Ready pods as not ready, or at the address that it had.
func (s *Saved) checkEndpoints(ctx context.Context, pods []corev1.Pod) error {
	all, err := s.api.AllEndpointSlices(ctx)
	if err != nil {
		return err
	}
	for _, slice := range all {
		if slice.Labels[discoveryv1.LabelManagedBy] != sliceController {
			continue
		}
		service := slice.Labels[discoveryv1.LabelServiceName]
		for _, endpoint := range slice.Endpoints {
			at := slices.IndexFunc(pods, func(pod corev1.Pod) bool {
				return endpoint.TargetRef != nil && endpoint.TargetRef.UID == pod.UID
			})
			if at < 0 {
				continue
			}
			if !leadsTo(endpoint, pods[at]) {
				return fmt.Errorf("the Service %s does not lead to its pod %s yet", service, nameOf(pods[at]))
			}
			// The wait for DNS shows that kube-proxy has its endpoints.
			s.haveServices = s.haveServices || slice.Namespace != metav1.NamespaceSystem || service != "kube-dns"
		}
	}
	return nil
}

func leadsTo(endpoint discoveryv1.Endpoint, pod corev1.Pod) bool {
	if ready := endpoint.Conditions.Ready; ready != nil && !*ready {
		return false
	}
	return slices.ContainsFunc(pod.Status.PodIPs, func(ip corev1.PodIP) bool {
		return slices.Contains(endpoint.Addresses, ip.IP)
	})
}

// HaveServices follows Await, and reports whether Services other than DNS lead to the pods.
func (s *Saved) HaveServices() bool { return s.haveServices }

// AwaitProxy waits until kube-proxy on a node has applied the Services' new endpoints.
// A kube-proxy that does not tell, or that has been set to take longer, is no error.
func AwaitProxy(ctx context.Context, n node.Node) {
	ctx, cancel := deadline.Within(ctx, syncPatience)
	defer cancel()
	_ = retry.Until(ctx, pause, func() error {
		const url = "http://127.0.0.1:10249/metrics"
		output, err := node.Output(ctx, n, "curl", "--silent", "--noproxy", "*", "--max-time", "2", url)
		if err != nil {
			return retry.Stop(err)
		}
		metrics := string(output)
		if latest(metrics, "last_timestamp_seconds") < latest(metrics, "last_queued_timestamp_seconds") {
			return fmt.Errorf("kube-proxy on %s has not synced", n.Name())
		}
		return nil
	})
}

// latest returns the highest value that one of kube-proxy's metrics about syncs has for an IP family.
func latest(metrics, name string) (highest float64) {
	for line := range strings.Lines(metrics) {
		if strings.HasPrefix(line, "kubeproxy_sync_proxy_rules_"+name) {
			fields := strings.Fields(line)
			value, _ := strconv.ParseFloat(fields[len(fields)-1], 64)
			highest = max(highest, value)
		}
	}
	return highest
}

// AwaitServing waits until the pods serve again. If warnAfter is not 0, it is a time limit that only warns.
func (s *Saved) AwaitServing(ctx context.Context, cluster *backend.Cluster, warnAfter time.Duration) error {
	limited, cancel := context.WithCancel(ctx)
	if warnAfter > 0 {
		cancel()
		limited, cancel = deadline.Within(ctx, warnAfter)
	}
	defer cancel()
	failed, err := s.Await(limited)
	if len(failed) > 0 {
		cluster.Events.Warnf("these pods have failed, as those whose restartPolicy is Never do at a boot: %s",
			strings.Join(failed, ", "))
	}
	switch {
	case errors.Is(err, failure.ErrTimeout) && ctx.Err() == nil:
		cluster.Events.Warnf("the cluster was not ready: %v", err)
		return nil
	case errors.Is(err, failure.ErrTimeout):
		return failure.WithFix(err,
			"a pod may need what no snapshot holds, such as a mounted folder's files or another server; "+
				"to get the cluster all the same, set the time to wait to 0")
	case err != nil || !cluster.Distro.HasKubeProxy() || !s.HaveServices():
		return err
	}
	return plan.Each(cluster.Nodes(), func(n state.Container) error {
		AwaitProxy(ctx, n)
		return context.Cause(ctx)
	})
}
