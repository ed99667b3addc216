package reconcile

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/distro/known"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/spread"
	"github.com/kjoin/kjoin/pkg/config"
)

// side is what one config, the cluster's or the target, means for the nodes that stay.
type side struct {
	record   *state.Record
	distro   distro.Distribution
	request  distro.Request
	facts    distro.Facts
	settings distro.Settings
}

func (d *decision) newSide(record *state.Record, partOf func(*member) config.Node) (_ *side, err error) {
	// A clone's nodes have the names and the certificates of the cluster that they were installed in.
	cfg, identity := *record.Config, record.Identity
	cfg.Name = identity.Installed().Name
	s := &side{record: record, request: distro.Request{Cluster: identity, Config: &cfg, Host: d.Host}}
	for i, m := range d.staying {
		s.request.Nodes = append(s.request.Nodes, machine.Spec{
			Name: m.Hostname(), Slot: m.Slot, Bootstrap: i == 0, Config: spread.WithZone(partOf(m), m.EngineName),
			Image: state.Image{Version: d.programsVersion(m.Container)}, Site: machine.Site{Name: m.EngineName, Host: m.host},
		})
		s.request.Host.CgroupV1 = s.request.Host.CgroupV1 || m.host.CgroupV1
	}
	if s.distro, err = known.Open(record, d.Dial); err != nil {
		return nil, err
	}
	if s.facts, err = s.distro.Facts(s.request); err != nil {
		return nil, err
	}
	s.settings, err = s.distro.Settings(s.request)
	return s, err
}

func (s *side) spec(m *member) machine.Spec { return s.request.SpecOf(m.Container) }

// in returns a cluster as it is now, but with the side's config. Its steps are not shown.
func (s *side) in(now *backend.Cluster) *backend.Cluster {
	cluster := *now
	cluster.Record, cluster.Distro, cluster.Events = s.record, s.distro, now.Events.OnlyMessages()
	return &cluster
}

// registration returns what kjoin and the distribution put on a node's Node object.
func (s *side) registration(m *member) kube.Registration {
	registration := s.distro.Registration(s.facts.Nodes[m.Hostname()], m.Slot)
	if s.record.Count(state.Worker) == 0 {
		return registration.AllowingWorkloads()
	}
	return registration
}

// marks are the labels of a Node by their keys, and its taints by their kube.TaintID.
type marks struct {
	labels map[string]string
	taints map[string]corev1.Taint
}

func marksOf(registration kube.Registration) marks {
	all := marks{maps.Collect(maps.All(registration.Labels)), map[string]corev1.Taint{}}
	for _, taint := range registration.Taints {
		all.taints[kube.TaintID(taint)] = taint
	}
	return all
}

// marks also returns those that the kubelet registers.
func (s *side) marks(m *member) marks {
	registration, own := s.registration(m), s.settings.Nodes[m.Hostname()]
	registration.Taints = slices.Concat(own.Taints, registration.Taints)
	all := marksOf(registration)
	maps.Copy(all.labels, own.Labels)
	return all
}

// edit sets or removes the labels and the taints that some work names, and leaves the others alone.
func (m marks) edit(work state.NodeWork) kube.NodeEdit {
	edit := kube.NodeEdit{WithoutLabels: work.Labels, WithoutTaints: work.Taints, Labels: map[string]string{}}
	for _, key := range work.Labels {
		if value, has := m.labels[key]; has {
			edit.Labels[key] = value
		}
	}
	for _, id := range work.Taints {
		if taint, has := m.taints[id]; has {
			edit.Taints = append(edit.Taints, taint)
		}
	}
	return edit
}

// differentKeys returns the sorted keys that only one of two maps has, or that have different values.
func differentKeys[V comparable](a, b map[string]V) []string {
	return slices.DeleteFunc(state.Union(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b))), func(key string) bool {
		left, inA := a[key]
		right, inB := b[key]
		return inA == inB && left == right
	})
}
