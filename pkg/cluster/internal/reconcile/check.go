package reconcile

import (
	"context"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/hostcheck"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig"
	"github.com/kjoin/kjoin/pkg/cluster/internal/network"
	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/remove"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/redact"
)

// check refuses an apply that could not get to its end, or that would lose data. It also compares the stack.
// With resumes it does without the API, and the next pass makes up for that.
func (d *decision) check(ctx context.Context, resumes bool) error {
	for _, warning := range onlyIn(d.after.facts.Warnings, d.before.facts.Warnings) {
		d.Events.Warnf("%s", redact.String(warning, state.Secrets(d.asked)...))
	}
	// A cluster on several engines is exempt, because each engine has its own number of CPUs.
	if err := hostcheck.CPULimits(d.Host, d.target.Nodes); err != nil && !d.Spread() {
		return err
	}
	losses, err := d.hiddenFiles(ctx)
	if err != nil {
		return err
	}
	if d.Record.Config.LocalRegistry != nil && d.target.LocalRegistry == nil {
		losses = append(losses, "the local registry is removed with its images")
	}
	if !resumes {
		more, err := d.checkRunning(ctx)
		if losses = append(losses, more...); err != nil {
			return err
		}
		if err := d.checkMemoryLimits(ctx); err != nil {
			return err
		}
	}
	if err := d.checkHostPorts(); err != nil || len(losses) == 0 {
		return err
	}
	if d.options.Force {
		for _, loss := range losses {
			d.Events.Warnf("%s", loss)
		}
		return nil
	}
	err = failure.Errorf(failure.ErrRefused, "the config would lose data:\n  %s", strings.Join(losses, "\n  "))
	return failure.WithRemedy(err, "move that data, or accept its loss", d.Remedy(failure.Force))
}

// checkMemoryLimits refuses a new limit below what a node uses. On cgroup v2, the kernel would kill its processes.
func (d *decision) checkMemoryLimits(ctx context.Context) error {
	for _, m := range d.staying {
		wanted := d.wanted(m).Resources
		if wanted.Memory == "" || wanted.Memory == m.Config.Resources.Memory {
			continue
		}
		_, limit := machine.Limits(wanted)
		if used := machine.MemoryInUse(ctx, m); used > limit {
			err := failure.Errorf(failure.ErrRefused, "%s is given %s of memory, but uses %d MiB", m.Name(), wanted.Memory, used>>20)
			return failure.WithFix(err, "raise the limit, or first delete some of the node's pods")
		}
	}
	return nil
}

// checkRunning refuses a cluster that does not run, and returns the losses that the API knows of.
func (d *decision) checkRunning(ctx context.Context) (losses []string, _ error) {
	for _, m := range d.staying {
		if !m.Up() {
			err := failure.Errorf(failure.ErrRefused, "an apply needs every node that stays, and %s is stopped, paused or disconnected", m.Name())
			return nil, failure.WithRemedy(err, "start the cluster", d.Remedy(failure.StartCluster))
		}
	}
	if !d.options.NoKubeconfig {
		if err := kubeconfig.Check(d.options.Kubeconfig); err != nil {
			return nil, err
		}
	}
	if len(d.adding) > 0 {
		slots := len(d.staying) + len(d.leaving) + len(d.adding)
		if err := network.Of(d.Record).CheckRoom(slots-1, !d.target.Networking.DisableDefaultCNI); err != nil {
			return nil, err
		}
	}
	err := d.withAPI(ctx, func(ctx context.Context, api kube.API, via state.Container) (err error) {
		if err := d.checkEtcd(ctx, via); err != nil {
			return err
		}
		if err := d.addLostLabels(ctx, api); err != nil {
			return err
		}
		if err := d.compareSimulated(ctx, api); err != nil {
			return err
		}
		if losses, err = d.unmountedClaims(ctx, api); err != nil {
			return err
		}
		ofStack, err := d.compareStack(ctx, via)
		losses = append(losses, ofStack...)
		return err
	})
	if err != nil || len(d.leaving) == 0 || d.options.Force && !d.options.DryRun {
		return losses, err
	}
	options := remove.NodeOptions{Force: d.options.Force, Wait: d.options.Wait, DryRun: true}
	quiet := d.Holding()
	quiet.Events = d.Events.OnlyMessages()
	err = remove.Nodes(ctx, quiet, d.Record.Name, d.leavingNames(), options)
	if err != nil && failure.Describe(err).Remedy.Action == failure.Force {
		for line := range strings.Lines(err.Error()) {
			losses = append(losses, strings.Replace(strings.TrimSpace(line), "check ", "the config drops the node ", 1))
		}
		return losses, nil
	}
	return losses, err
}

// checkEtcd refuses to restart a control plane while another's member is down.
func (d *decision) checkEtcd(ctx context.Context, via state.Container) error {
	restarts := func(m *member) bool { return m.Role == state.ControlPlane && interruptsAPI(d.work.Nodes[m.Slot]) }
	if len(d.With(state.ControlPlane)) == 1 || !slices.ContainsFunc(d.staying, restarts) {
		return nil
	}
	members, err := d.EtcdMembers(ctx, via)
	if down := onlyIn(members.Down(), d.leftovers); len(down) > 0 {
		err := failure.Errorf(failure.ErrRefused, "no control plane can restart while etcd is down on %s", strings.Join(down, ", "))
		return failure.WithRemedy(err, "find out why", d.Remedy(failure.Status))
	}
	return err
}
