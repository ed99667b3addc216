package kube

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// node returns an answer with a Node that last reported in some year. A bubble's clock starts in 2000.
func node(year int, ready, taints string) string {
	return fmt.Sprintf("200 {kind: Node, apiVersion: v1, metadata: {name: a}, spec: {taints: [%s]}, "+
		"status: {conditions: [{type: Ready, status: %q, message: no CNI, lastHeartbeatTime: '%d-01-01T00:00:00Z'}]}}", taints, ready, year)
}

func TestAwaitNodeWantsAFreshHeartbeat(t *testing.T) {
	for _, test := range []struct {
		answers []string
		ready   bool
		want    string
	}{
		{[]string{node(1999, "True", "")}, false, "has not reported"},
		{[]string{"503 {}", node(1999, "True", ""), node(2000, "True", "{key: mine}")}, true, success},
		{[]string{node(2000, "False", "")}, true, "not Ready: no CNI"},
		{[]string{node(2000, "False", "")}, false, success},
		{[]string{node(2000, "True", "{key: node.kubernetes.io/not-ready}")}, true, "not-ready taint"},
	} {
		serve(t, script{"WATCH /api/v1/nodes": test.answers}, func(ctx context.Context, c *client, _ *server) {
			holds(t, c.AwaitNode(ctx, "a", time.Now().Add(time.Second/2), test.ready), test.want)
		})
	}
}

func TestEditNodeOutlastsAConflict(t *testing.T) {
	marked := []string{node(2000, "True", "{key: node-role.kubernetes.io/control-plane}, {key: mine}")}
	serve(t, script{"WATCH /api/v1/nodes": marked, "GET /api/v1/nodes/a": marked, "PATCH /api/v1/nodes/a": {"409 {}", "200 {}"}},
		func(ctx context.Context, c *client, s *server) {
			holds(t, c.EditNode(ctx, "a", NodeEdit{PodRanges: []string{"10.244.1.0/24"}, Labels: map[string]string{"k": "v"}, AllowWorkloads: true}), success)
			holds(t, s.bodies["PATCH /api/v1/nodes/a"], `"podCIDR":"10.244.1.0/24"`, `"labels":{"k":"v"}`, `"taints":[{"effect":"","key":"mine"}]`)
		})
}

func TestWhyNoDNS(t *testing.T) {
	const system = "GET /apis/apps/v1/namespaces/kube-system/"
	for _, test := range []struct{ proxy, taint, want string }{
		{"200 {}", "tolerated", `""`},
		{"200 {}", "node.kubernetes.io/not-ready", `""`},
		{"200 {}", "mine", "such as mine"},
		{"404 {}", "tolerated", "no kube-proxy"},
	} {
		serve(t, script{
			system + "daemonsets/kube-proxy": {test.proxy},
			system + "deployments/coredns":   {"200 {spec: {replicas: 2, template: {spec: {tolerations: [{key: tolerated}]}}}}"},
			"GET /api/v1/nodes":              {"200 {items: [{spec: {taints: [{key: " + test.taint + ", effect: NoSchedule}]}}]}"},
		}, func(ctx context.Context, c *client, _ *server) {
			why, err := c.WhyNoDNS(ctx)
			holds(t, fmt.Sprintf("%q %v", why, err), test.want, success)
		})
	}
}

const (
	evictWeb = "POST /api/v1/namespaces/shop/pods/web/eviction"
	somePods = `200 {items: [{metadata: {name: web, namespace: shop, uid: one}},
  {metadata: {name: agent, namespace: shop, ownerReferences: [{kind: DaemonSet, controller: true}]}},
  {metadata: {name: job, namespace: shop}, status: {phase: Succeeded}}]}`
	budget = "429 {kind: Status, apiVersion: v1, status: Failure, code: 429, details: {causes: [{reason: DisruptionBudget, message: the budget web needs 1}]}}"
)

func TestDrainWaitsForTheEvictedPodsOnly(t *testing.T) {
	replaced := strings.Replace(somePods, "uid: one", "uid: two", 1)
	for want, later := range map[string]string{success: replaced, "shop/web has not ended": somePods} {
		serve(t, script{"GET /api/v1/pods": {somePods, somePods, later}, evictWeb: {budget, "201 {}"}}, func(ctx context.Context, c *client, s *server) {
			holds(t, c.Drain(ctx, "a", DrainOptions{BlockedLimit: time.Minute}), want)
			holds(t, s.changes, fmt.Sprint([]string{evictWeb, evictWeb}))
		})
	}
}

func TestBlockedDrainNamesTheBudget(t *testing.T) {
	serve(t, script{"GET /api/v1/pods": {somePods}, evictWeb: {budget}}, func(ctx context.Context, c *client, s *server) {
		err := c.Drain(ctx, "a", DrainOptions{DryRun: true, BlockedLimit: time.Second})
		if !errors.Is(err, failure.ErrRefused) {
			t.Errorf("got %v", err)
		}
		holds(t, err, "shop/web cannot be evicted: the budget web needs 1")
		holds(t, s.bodies[evictWeb], `"dryRun":["All"]`)
	})
}

func TestDeleteNodeTakesItsPodsAndLease(t *testing.T) {
	serve(t, script{"GET /api/v1/pods": {somePods}}, func(ctx context.Context, c *client, s *server) {
		holds(t, c.DeleteNode(ctx, "a"), success)
		holds(t, s.changes, "DELETE /api/v1/nodes/a", "kube-node-lease/leases/a", "csinodes/a", "pods/web", "pods/agent")
	})
}

func TestLocalClaims(t *testing.T) {
	var volumes []string
	for _, volume := range []string{"bound a Bound Delete", "elsewhere b Bound Delete", "discarded a Released Delete", "retained a Released Retain"} {
		f := strings.Fields(volume)
		volumes = append(volumes, fmt.Sprintf("{status: {phase: %s}, spec: {persistentVolumeReclaimPolicy: %s, claimRef: {namespace: shop, name: %s}, "+
			"nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{operator: In, values: [%s]}]}]}}}}", f[2], f[3], f[0], f[1]))
	}
	serve(t, script{"GET /api/v1/persistentvolumes": {"200 {items: [{}, " + strings.Join(volumes, ", ") + "]}"}}, func(ctx context.Context, c *client, _ *server) {
		claims, err := c.LocalClaims(ctx, "a")
		holds(t, fmt.Sprint(claims, err), "[shop/bound shop/retained] <nil>")
	})
}

func TestFindNodeFollowsAPatch(t *testing.T) {
	addresses := []netip.Addr{netip.MustParseAddr("192.0.2.10")}
	if node, found := FindNode([]Node{{Name: "other"}, {Name: "patched", Addresses: addresses}}, "demo-worker", addresses); node.Name != "patched" || !found {
		t.Errorf("got %s, %t", node.Name, found)
	}
	if node, found := FindNode([]Node{{Name: "other"}}, "demo-worker", addresses); node.Name != "demo-worker" || found {
		t.Errorf("got %s, %t", node.Name, found)
	}
}
