package kube

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLosses(t *testing.T) {
	const scratch = "spec: {volumes: [{emptyDir: {}}]}"
	owner := func(kind string) string { return "ownerReferences: [{kind: " + kind + ", controller: true}]" }
	pods := `200 {items: [
		{metadata: {namespace: a, name: bare}},
		{metadata: {namespace: a, name: only-referred-to, ownerReferences: [{kind: ConfigMap}]}},
		{metadata: {namespace: a, name: finished}, status: {phase: Succeeded}},
		{metadata: {namespace: a, name: failed}, status: {phase: Failed}},
		{metadata: {namespace: a, name: deleted, deletionTimestamp: '2000-01-01T00:00:00Z'}},
		{metadata: {namespace: local-path-storage, name: helper-pod-delete-pvc-1}},
		{metadata: {namespace: a, name: static, ` + owner("Node") + `}, ` + scratch + `},
		{metadata: {namespace: a, name: daemon, ` + owner("DaemonSet") + `}, ` + scratch + `},
		{metadata: {namespace: a, name: cache, ` + owner("ReplicaSet") + `}, ` + scratch + `},
		{metadata: {namespace: a, name: db, ` + owner("StatefulSet") + `}, spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}}]}`
	volumes := `200 {items: [
		{spec: {claimRef: {namespace: a, name: data}, hostPath: {path: /mnt/data}}},
		{spec: {claimRef: {namespace: b, name: data}, hostPath: {path: /mnt/elsewhere}}, status: {phase: Bound}},
		{spec: {claimRef: {namespace: c, name: data}, hostPath: {path: /mnt/released}}, status: {phase: Released}}]}`
	serve(t, script{"GET /api/v1/pods": {pods}, "GET /api/v1/persistentvolumes": {volumes}}, func(ctx context.Context, c *client, _ *server) {
		got, err := c.Losses(ctx, "worker")
		holds(t, err, success)
		want := Losses{
			Unowned: []string{"a/bare", "a/only-referred-to"}, EmptyDirs: []string{"a/cache"},
			HostPaths: map[string]string{"a/data": "/mnt/data"}, IdleHostPaths: map[string]string{"b/data": "/mnt/elsewhere"},
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}
