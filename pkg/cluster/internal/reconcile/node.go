package reconcile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/internal/tarfile"
	"github.com/kjoin/kjoin/pkg/node"
)

func (r *rollout) beginNodes(ctx context.Context, members []*member) error {
	return r.begin(ctx, func(begun *state.Work) {
		for _, m := range members {
			begun.Nodes[m.Slot] = r.work.Nodes[m.Slot]
		}
	})
}

// changeNodes does the work of some nodes at once.
func (r *rollout) changeNodes(ctx context.Context, members []*member) error {
	if len(members) == 0 {
		return nil
	}
	if err := r.beginNodes(ctx, members); err != nil {
		return err
	}
	if err := r.replace(ctx, slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return !r.work.Nodes[m.Slot].Container })); err != nil {
		return err
	}
	p, slots := plan.Plan{Stage: "change " + members[0].Name()}, make(plan.Slots, max(4, 2*r.Host.CPUs))
	if len(members) > 1 {
		p.Stage = "change the workers"
	}
	for _, m := range members {
		p.Step("change", m.Name()).Limit(slots).Do(func(ctx context.Context) error {
			return r.limited(ctx, func(ctx context.Context) error { return r.changeNode(ctx, m, r.work.Nodes[m.Slot]) })
		})
	}
	return p.Run(ctx, r.Events)
}

func (r *rollout) changeNode(ctx context.Context, m *member, work state.NodeWork) error {
	if work.Limits && !work.Container {
		cpus, memory := machine.Limits(r.to.spec(m).Config.Resources)
		if err := m.Engine.SetLimits(ctx, m.ID, cpus, memory); err != nil {
			return err
		}
	}
	if work.Containerd {
		if err := r.changeContainerd(ctx, m); err != nil {
			return err
		}
	}
	marked := len(work.Labels)+len(work.Taints) > 0
	if !marked && !work.Container && len(work.Programs) == 0 {
		return nil
	}
	return watch(ctx, m, func(ctx context.Context) error {
		if marked || len(work.Programs) > 0 {
			if err := r.to.distro.Reconfigure(ctx, r.to.distro, r.to.request, m.Container, work.Programs); err != nil {
				return err
			}
		}
		api, err := r.connect(ctx, m)
		if err != nil {
			return err
		}
		defer api.Close()
		if work.Container || len(work.Programs) > 0 {
			if err := r.awaitPrograms(ctx, api, m); err != nil {
				return err
			}
		}
		if !marked {
			return nil
		}
		if err := editRegistration(ctx, m.Container, marksOf(r.to.registration(m)).edit(work)); err != nil {
			return err
		}
		return api.EditNode(ctx, r.to.facts.ObjectName(m.Hostname()), r.to.marks(m).edit(work))
	})
}

// connect waits for a control plane's own API server. A worker takes any.
func (r *rollout) connect(ctx context.Context, m *member) (kube.API, error) {
	if m.Role != state.ControlPlane {
		api, _, err := r.API(ctx)
		return api, err
	}
	if err := r.Distro.AwaitAPIServer(ctx, m.Container); err != nil {
		return nil, err
	}
	return r.Distro.Connect(ctx, m.Container)
}

func (r *rollout) changeContainerd(ctx context.Context, m *member) error {
	on, err := r.On(ctx, m.EngineName)
	if err != nil {
		return err
	}
	// An upgraded node keeps the sandbox image of its container's base.
	spec := r.to.spec(m)
	if spec.Image, err = on.Images.Named(ctx, m.details.ImageID); err != nil {
		return err
	}
	files, err := machine.ContainerdFiles(r.to.record, spec)
	if err != nil {
		return err
	}
	archive, err := tarfile.Pack(files)
	if err != nil {
		return err
	}
	err = m.Run(ctx, node.Command{Args: nodefs.Script("reconfigure", "containerd"), Stdin: archive})
	// The command line holds a whole script.
	if exit, ok := errors.AsType[*node.ExitError](err); ok {
		return fmt.Errorf("containerd does not work with its new settings: %s", strings.TrimSpace(exit.Output))
	}
	return err
}

// editRegistration changes what a node's Node gets if it is deleted and registers again.
func editRegistration(ctx context.Context, n state.Container, edit kube.NodeEdit) error {
	registration, err := distro.ReadRegistration(ctx, n)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	object := corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: registration.Labels}, Spec: corev1.NodeSpec{Taints: registration.Taints}}
	edit.Apply(&object)
	registration.Labels, registration.Taints = object.Labels, object.Spec.Taints
	file, err := distro.RegistrationFile(registration)
	if err != nil {
		return err
	}
	return n.WriteFiles(ctx, file)
}
