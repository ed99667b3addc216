// Package kube is what kjoin asks of a cluster's API. It reaches the API through
// `docker exec`, so it works wherever the Docker engine can be reached.
package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// API holds the calls that kjoin makes. Each retries while the server is starting or
// etcd is changing its leader, so each needs a context with a deadline.
type API interface {
	PolicyAPI
	RewindAPI
	SimulatedAPI
	Workloads

	Close()
	// AwaitServing returns when the server answers, and AwaitReady when it says that it is ready.
	AwaitServing(ctx context.Context) error
	AwaitReady(ctx context.Context) error
	AwaitClusterRole(ctx context.Context, name string) error
	// AwaitObject returns when there is an object at a path of the API.
	AwaitObject(ctx context.Context, path string) error
	// Create creates objects, and leaves alone any that exists.
	Create(ctx context.Context, objects []runtime.Object) error
	// EditConfigMap changes a ConfigMap's data, unless the user has deleted it.
	EditConfigMap(ctx context.Context, namespace, name string, change func(data map[string]string) error) error
	// EditAddons changes kube-proxy's DaemonSet and CoreDNS's Deployment, where they exist, and AwaitAddons waits for their rollouts.
	EditAddons(ctx context.Context, change func(runtime.Object)) error
	AwaitAddons(ctx context.Context) error
	// ReplaceProxyPods deletes kube-proxy's pods, and returns the Nodes that had one once they are gone.
	ReplaceProxyPods(ctx context.Context) (nodes []string, _ error)
	DeleteConfigMap(ctx context.Context, namespace, name string) error
	AwaitServiceAccount(ctx context.Context) error
	// WhyNoDNS says why cluster DNS cannot come up, or returns "" if it can.
	WhyNoDNS(ctx context.Context) (string, error)
	DNSReplicas(ctx context.Context) ([]DNSReplica, error)
	// ReleaseDNS gives CoreDNS the replicas that HoldDNS has kept back.
	ReleaseDNS(ctx context.Context) error
	// SpreadDNS returns when CoreDNS is ready on two nodes, if two can run it. It moves a replica if it must.
	SpreadDNS(ctx context.Context) error
	// WithdrawDNS takes the replicas on the nodes with some addresses out of their Service, unless no other
	// is ready. Kubernetes would do so most of a minute after a node has gone. The kubelets undo it when they are back.
	WithdrawDNS(ctx context.Context, hosts []netip.Addr) error

	Services(ctx context.Context, namespace string) ([]corev1.Service, error)
	// EndpointPorts returns the ports of a Service's endpoints.
	EndpointPorts(ctx context.Context, namespace, service string) ([]discoveryv1.EndpointPort, error)

	// GrantToken makes a bootstrap token valid, and returns when a node can join with it.
	GrantToken(ctx context.Context, token string, grant Grant) error
	RevokeToken(ctx context.Context, token string) error

	Nodes(ctx context.Context) ([]Node, error)
	// EditNode waits for a node to register, then changes it.
	EditNode(ctx context.Context, name string, edit NodeEdit) error
	// AwaitNode waits for a heartbeat after since that, with ready, says that the node takes pods.
	AwaitNode(ctx context.Context, name string, since time.Time, ready bool) error
	// AwaitKubelet approves a kubelet's requests for a serving certificate until the API server can call it.
	AwaitKubelet(ctx context.Context, node string) error
	// MarkNodesDown marks every node but one as not reporting, which the controller manager would do
	// only after most of a minute. kubeadm joins no node under the name of one that is Ready.
	MarkNodesDown(ctx context.Context, except string) error
	// DeleteNode removes a node and, at once, the pods that were on it.
	DeleteNode(ctx context.Context, name string) error

	// LocalClaims names the claims whose data is on a node.
	LocalClaims(ctx context.Context, node string) ([]string, error)
	// Losses says what else would go for good with a node.
	Losses(ctx context.Context, node string) (Losses, error)
	// Drain evicts a node's pods and waits for them to end; see DrainOptions.
	Drain(ctx context.Context, node string, options DrainOptions) error

	// ReleaseLeaders releases the leader-election Leases of the scheduler and the controller manager,
	// if held by a process that is gone, so that no successor waits them out.
	ReleaseLeaders(ctx context.Context, gone func(node string, renewed time.Time) bool) error
	AwaitLeaders(ctx context.Context, since time.Time) error
	// AwaitEndpointRemoved waits until the API's Service no longer leads to any of addresses.
	AwaitEndpointRemoved(ctx context.Context, addresses []netip.Addr) error
}

// ControlPlane is a node whose API server can be reached through a command.
type ControlPlane interface {
	Name() string
	Pipe(ctx context.Context, args ...string) (net.Conn, error)
}

// Dialer returns the API of one control plane.
type Dialer func(on ControlPlane, credentials kubeconfig.Entry) (API, error)

type client struct {
	kubernetes.Interface
	connections *connrotation.Dialer
	// polling lets one caller at a time poll /readyz, which costs the server much CPU.
	polling sync.Mutex
}

// Dial is the Dialer of real clusters.
func Dial(on ControlPlane, credentials kubeconfig.Entry) (API, error) {
	connections := connrotation.NewDialer(func(ctx context.Context, _, _ string) (net.Conn, error) {
		return on.Pipe(ctx, nodefs.Tunnel)
	})
	// Every API server's certificate has this name.
	credentials.Server, credentials.TLSServerName = "https://kubernetes", ""
	config := credentials.RESTConfig()
	config.Dial = connections.DialContext
	config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil } // this means no proxy
	config.QPS = -1
	config.UserAgent = "kjoin"
	config.WarningHandler = rest.NoWarnings{}
	clientset, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &client{Interface: clientset, connections: connections}, nil
}

func (c *client) Close() { c.connections.CloseAll() }

// pause is the time between two tries.
const pause = 50 * time.Millisecond

// retryCall repeats a call until it succeeds or the server calls it invalid.
func retryCall(ctx context.Context, call func() error) error {
	return retry.Until(ctx, 2*pause, func() error {
		err := call()
		if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
			return retry.Stop(err)
		}
		return err
	})
}

// retryList is retryCall for a typed client's List. After an error, the list is empty.
func retryList[L any](
	ctx context.Context, list func(context.Context, metav1.ListOptions) (*L, error), labelSelector string,
) (found L, err error) {
	err = retryCall(ctx, func() error {
		listed, err := list(ctx, metav1.ListOptions{LabelSelector: labelSelector})
		if err == nil {
			found = *listed
		}
		return err
	})
	return found, err
}

// ignoring drops an error that only says that the work is done already.
func ignoring(done func(error) bool, err error) error {
	if done(err) {
		return nil
	}
	return err
}

func (c *client) AwaitServing(ctx context.Context) error {
	return retry.Until(ctx, pause, func() error {
		err := c.Discovery().RESTClient().Get().AbsPath("/livez/ping").Do(ctx).Error()
		if _, answered := errors.AsType[*apierrors.StatusError](err); answered {
			return nil
		}
		return err
	})
}

func (c *client) AwaitReady(ctx context.Context) error {
	c.polling.Lock()
	defer c.polling.Unlock()
	return retry.Until(ctx, 2*pause, func() error {
		body, err := c.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).DoRaw(ctx)
		var failing []string
		for line := range strings.Lines(string(body)) {
			if check, ok := strings.CutPrefix(line, "[-]"); ok {
				name, _, _ := strings.Cut(check, " ")
				failing = append(failing, name)
			}
		}
		if len(failing) > 0 {
			return fmt.Errorf("the API server is not ready: %s", strings.Join(failing, ", "))
		}
		if err != nil {
			return fmt.Errorf("the API server does not answer: %w", err)
		}
		return nil
	})
}
