package kube

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

const (
	dnsPodsPath    = "/api/v1/namespaces/kube-system/pods"
	dnsDeployment  = "/apis/apps/v1/namespaces/kube-system/deployments/coredns"
	proxyDaemonSet = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"
)

// replicas returns an answer with pods, each given as "NAME NODE READY". A node is the last digit of its address.
func replicas(pods ...string) string {
	var items []string
	for _, pod := range pods {
		words := strings.Fields(pod)
		items = append(items, fmt.Sprintf("{metadata: {name: %[1]s, uid: %[1]s, namespace: kube-system}, spec: {nodeName: n%[2]s}, "+
			"status: {hostIP: 10.0.0.%[2]s, conditions: [{type: Ready, status: %[3]q}]}}", words[0], words[1], words[2]))
	}
	return "200 {items: [" + strings.Join(items, ", ") + "]}"
}

func TestSpreadDNS(t *testing.T) {
	const deleteB = "DELETE " + dnsPodsPath + "/b"
	together, apart := replicas("a 1 True", "b 1 False"), replicas("a 1 True", "c 2 True")
	starting := replicas("a 1 True", "c 2 False")
	for name, test := range map[string]struct {
		pods               []string
		deployment, second string
		changes            []string
		want               string
	}{
		"spread":            {pods: []string{apart}, want: success},
		"starting":          {pods: []string{starting, replicas("a 1 True"), starting, apart}, want: success},
		"together":          {pods: []string{together, together, together, starting, apart}, changes: []string{deleteB, deleteB}, want: success},
		"put back":          {pods: []string{together, together, replicas("a 1 True", "c 1 True")}, changes: []string{deleteB}, want: "keeps every replica on n1"},
		"never ready":       {pods: []string{starting}, want: "not ready on a second node"},
		"a tainted node":    {pods: []string{together}, second: "taints: [{key: mine, effect: NoSchedule}]", want: success},
		"a cordoned node":   {pods: []string{together}, second: "unschedulable: true", want: success},
		"one replica":       {pods: []string{replicas("a 1 True")}, deployment: "replicas: 1", want: success},
		"the user's choice": {pods: []string{together}, deployment: "replicas: 2, template: {spec: {nodeSelector: {dns: here}}}", want: success},
	} {
		t.Run(name, func(t *testing.T) {
			const ready = "status: {conditions: [{type: Ready, status: 'True'}]}"
			if test.deployment == "" {
				test.deployment = "replicas: 2"
			}
			serve(t, script{
				"GET " + dnsPodsPath:    test.pods,
				"GET " + proxyDaemonSet: {"200 {}"},
				"GET " + dnsDeployment:  {"200 {spec: {" + test.deployment + "}}"},
				"GET /api/v1/nodes":     {"200 {items: [{metadata: {labels: {dns: here}}, " + ready + "}, {spec: {" + test.second + "}, " + ready + "}]}"},
			}, func(ctx context.Context, c *client, s *server) {
				holds(t, c.SpreadDNS(ctx), test.want)
				if !slices.Equal(s.changes, test.changes) {
					t.Errorf("the changes are %q, want %q", s.changes, test.changes)
				}
			})
		})
	}
}

func TestReleaseDNSKeepsTheUsersScale(t *testing.T) {
	for now, want := range map[string]string{
		"1": `{"metadata":{"annotations":null},"spec":{"replicas":2}}`,
		"5": `{"metadata":{"annotations":null}}`,
	} {
		held := "200 {metadata: {name: coredns, annotations: {kjoin.io/replicas: '2'}}, spec: {replicas: " + now + "}}"
		serve(t, script{"GET " + dnsDeployment: {held}, "PATCH " + dnsDeployment: {"200 {}"}}, func(ctx context.Context, c *client, s *server) {
			holds(t, c.ReleaseDNS(ctx), success)
			if body := s.bodies["PATCH "+dnsDeployment]; body != want {
				t.Errorf("the patch is %s", body)
			}
		})
	}
}

func TestWithdrawDNSLeavesAReplica(t *testing.T) {
	const patch = "PATCH " + dnsPodsPath + "/a/status"
	endpoint := func(ready string) string {
		return "200 {items: [{endpoints: [{targetRef: {name: a}, conditions: {ready: " + ready + "}}]}]}"
	}
	for other, want := range map[string][]string{"b 2 True": {patch}, "b 2 False": nil, "b 1 True": nil} {
		serve(t, script{
			"GET " + dnsPodsPath: {replicas("a 1 True", other)}, patch: {"200 {}"},
			"GET /apis/discovery.k8s.io/v1/namespaces/kube-system/endpointslices": {endpoint("true"), endpoint("false")},
		}, func(ctx context.Context, c *client, s *server) {
			holds(t, c.WithdrawDNS(ctx, []netip.Addr{netip.MustParseAddr("10.0.0.1")}), success)
			if !slices.Equal(s.changes, want) {
				t.Errorf("beside %s, the changes are %q", other, s.changes)
			}
		})
	}
}
