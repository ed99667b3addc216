package reconcile

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/boot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/diagnose"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/workloads"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

const (
	// A node that takes its change at once is never diagnosed.
	firstDiagnosis, diagnosisPause = 4 * time.Second, 2 * time.Second
	// restartLag is how long a program may still log after it was told to restart.
	restartLag = 2 * time.Second
	// podsPatience is how long the pods of replaced nodes get to be Ready again. One may need the mount that was removed.
	podsPatience = time.Minute
)

// watch runs work on a node, and ends it with the words of a program that keeps exiting from then on.
func watch(ctx context.Context, m *member, work func(context.Context) error) error {
	times, err := timesOf(ctx, m)
	if err != nil {
		return err
	}
	watched, end := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	var fault error
	watcher.Go(func() {
		for pause := firstDiagnosis; fault == nil; pause = diagnosisPause {
			select {
			case <-watched.Done():
				return
			case <-time.After(pause):
			}
			// If the node cannot be asked, the work fails too.
			fault, _ = diagnose.Node(watched, m, diagnose.Options{Since: times[0].Add(restartLag)})
		}
		end(fault)
	})
	err = work(watched)
	end(nil)
	watcher.Wait()
	if err != nil && fault != nil {
		return fault
	}
	return err
}

// timesOf returns a node's time, and then when each of some programs started.
func timesOf(ctx context.Context, m *member, programs ...string) ([]time.Time, error) {
	output, err := node.Output(ctx, m, nodefs.Script("reconfigure", append([]string{"times"}, programs...)...)...)
	times := make([]time.Time, 1+len(programs))
	for i, field := range strings.Fields(string(output)) {
		if seconds, err := strconv.ParseInt(field, 10, 64); err == nil && i < len(times) {
			times[i] = time.Unix(seconds, 0)
		}
	}
	return times, err
}

// awaitPrograms waits until a node's kubelet has reported since it started and, on a control plane, until the controllers work.
func (r *rollout) awaitPrograms(ctx context.Context, api kube.API, m *member) error {
	programs := []string{"kubelet"}
	if m.Role == state.ControlPlane {
		programs = append(programs, "kube-controller-manager", "kube-scheduler")
	}
	if err := distro.AwaitListening(ctx, m, programs...); err != nil {
		return err
	}
	times, err := timesOf(ctx, m, programs...)
	if err != nil {
		return err
	}
	if m.Role == state.ControlPlane {
		// A program that was stopped still holds its lease for 15 s.
		started := slices.MaxFunc(times[2:], time.Time.Compare)
		gone := func(holder string, renewed time.Time) bool {
			return holder == m.Hostname() && renewed.Before(started.Add(time.Second))
		}
		if err := cmp.Or(api.ReleaseLeaders(ctx, gone), api.AwaitLeaders(ctx, started)); err != nil {
			return err
		}
	}
	ready := !r.target.Networking.DisableDefaultCNI && !r.undoes
	return api.AwaitNode(ctx, r.to.facts.ObjectName(m.Hostname()), times[1].Add(-time.Second), ready)
}

// findPods notes the Ready pods of the nodes that are about to be replaced. After a kill, they are no longer known.
func (r *rollout) findPods(ctx context.Context) error {
	var objects []string
	for _, m := range r.staying {
		if r.work.Nodes[m.Slot].Container {
			objects = append(objects, r.to.facts.ObjectName(m.Hostname()))
		}
	}
	if len(objects) == 0 || r.Record.Unfinished.ChangesSettings() {
		return nil
	}
	return r.withAPI(ctx, func(ctx context.Context, api kube.API, _ state.Container) error {
		times, err := timesOf(ctx, r.staying[0])
		if r.podsAPI.Workloads = api; err != nil {
			return err
		}
		r.pods, err = workloads.Find(ctx, &r.podsAPI, times[0].Add(time.Second), func(pod corev1.Pod) bool {
			return slices.Contains(objects, pod.Spec.NodeName)
		})
		return err
	})
}

// awaitUsable waits as a start does, unless nothing has restarted.
func (r *rollout) awaitUsable(ctx context.Context) error {
	restarted := len(r.work.Shared) > 0
	for _, work := range r.work.Nodes {
		restarted = restarted || work.Container || len(work.Programs) > 0
	}
	if !restarted {
		return nil
	}
	options := boot.Options{Wait: r.options.Wait, NoKubeconfig: true}
	if r.pods != nil {
		options.AlsoAwait = r.awaitPods
	}
	wanted := slices.DeleteFunc(r.LongRunning(), func(c state.Container) bool { return !c.Up() })
	return r.Events.Stage("wait until the cluster is usable", func(event.Sink) error {
		return boot.Start(ctx, r.to.in(r.Cluster), wanted, options)
	})
}

func (r *rollout) awaitPods(ctx context.Context, api kube.API) error {
	r.podsAPI.Workloads = api
	return r.pods.AwaitServing(ctx, r.Cluster, min(podsPatience, r.options.Wait/2))
}
