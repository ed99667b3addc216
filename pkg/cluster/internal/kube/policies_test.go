package kube

import (
	"context"
	"testing"
)

func TestRefusePolicies(t *testing.T) {
	const (
		admission = "POST /apis/admissionregistration.k8s.io/v1/validating"
		trial     = "POST /apis/networking.k8s.io/v1/namespaces/kube-system/networkpolicies"
		forbidden = "403 {kind: Status, apiVersion: v1, status: Failure, reason: Forbidden, code: 403}"
		noWebhook = "500 {kind: Status, apiVersion: v1, status: Failure, code: 500, message: no kjoin-cannot-enforce-x}"
	)
	refusal := Refusal{Node: "renamed", Hostname: "a", Why: "the engine's kernel lacks NFQUEUE", Fix: "load it"}
	answers := func(more script) script {
		more["GET /api/v1/nodes/renamed"] = []string{"200 {metadata: {name: renamed, uid: its-id}}"}
		return more
	}
	modern := func(trials ...string) script {
		return answers(script{
			admission + "admissionpolicies":       {"201 {}"},
			admission + "admissionpolicybindings": {"201 {}"},
			trial:                                 trials,
		})
	}
	serve(t, modern("201 {}", forbidden), func(ctx context.Context, c *client, s *server) {
		holds(t, c.RefusePolicies(ctx, refusal), success)
		holds(t, s.bodies[admission+"admissionpolicies"], "on renamed: "+refusal.Why+"; fix: load it", "its-id")
		holds(t, s.bodies[admission+"admissionpolicybindings"], "Deny", "its-id")
	})
	serve(t, modern("201 {}"), func(ctx context.Context, c *client, _ *server) {
		holds(t, c.RefusePolicies(ctx, refusal), "admits policies that no node would enforce")
	})
	// Kubernetes 1.29 has no admission policies.
	old := answers(script{admission + "webhookconfigurations": {"201 {}"}, trial: {"201 {}", noWebhook}})
	serve(t, old, func(ctx context.Context, c *client, s *server) {
		holds(t, c.RefusePolicies(ctx, refusal), success)
		holds(t, s.bodies[admission+"webhookconfigurations"], ".the-engines-kernel-lacks-nfqueue.", `"Fail"`, "its-id")
	})
}
