package simulated

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/config"
)

// settingsKey is an annotation with a digest of the settings that a Node was made from.
const settingsKey = "kjoin.io/settings"

// Digest is equal for two groups whose nodes are alike.
func Digest(group config.SimulatedNodes) string {
	group.Name, group.Count = "", 0
	text, _ := json.Marshal(group) // encoding this type cannot fail
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// newNode returns a Node that is Ready. It has no address, so that nothing sends it traffic.
func newNode(cluster *backend.Cluster, group config.SimulatedNodes, name string) corev1.Node {
	labels := map[string]string{
		config.SimulatedKey: group.Name, corev1.LabelHostname: name, corev1.LabelNodeExcludeBalancers: "",
		corev1.LabelOSStable: "linux", corev1.LabelArchStable: cluster.Host.Architecture,
	}
	maps.Copy(labels, group.Labels)
	// The controller manager would add these, to a few Nodes each second.
	labels["beta."+corev1.LabelOSStable], labels["beta."+corev1.LabelArchStable] = labels[corev1.LabelOSStable], labels[corev1.LabelArchStable]
	taints := []corev1.Taint{{Key: config.SimulatedKey, Effect: corev1.TaintEffectNoSchedule}}
	for _, taint := range group.Taints {
		taints = append(taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
	}
	resources := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse(group.CPUs), corev1.ResourceMemory: resource.MustParse(group.Memory),
		corev1.ResourcePods: resource.MustParse("110"), corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"),
	}
	if group.GPUs > 0 {
		resources["nvidia.com/gpu"] = *resource.NewQuantity(int64(group.GPUs), resource.DecimalSI)
	}
	now := metav1.Now()
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels, Annotations: map[string]string{settingsKey: Digest(group)}},
		Spec:       corev1.NodeSpec{Taints: taints},
		Status: corev1.NodeStatus{
			Capacity: resources, Allocatable: resources,
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastHeartbeatTime: now, LastTransitionTime: now,
			}},
			NodeInfo: corev1.NodeSystemInfo{
				KubeletVersion: cluster.Record.VersionOf(cluster.Complete[0]), ContainerRuntimeVersion: "kwok",
				OperatingSystem: labels[corev1.LabelOSStable], Architecture: labels[corev1.LabelArchStable],
			},
		},
	}
}

// Changes take the simulated Nodes from what they are to what some groups call for.
type Changes struct {
	Groups []config.SimulatedNodes
	// Delete comes first. A Node whose group has other settings now is in both.
	Delete []string
	Create []corev1.Node
}

// Compare keeps those of a group's Nodes that have the lowest numbers, and gives new ones the lowest that are free.
func Compare(cluster *backend.Cluster, groups []config.SimulatedNodes, existing []corev1.Node) Changes {
	c, left := Changes{Groups: groups}, map[string]corev1.Node{}
	for _, object := range existing {
		left[object.Name] = object
	}
	for _, group := range groups {
		missing, digest, free := group.Count, Digest(group), []string(nil)
		for number := 1; number <= config.MaxSimulatedNodes && missing > 0; number++ {
			name := cluster.Record.SimulatedName(group.Name, number)
			if object := left[name]; object.Annotations[settingsKey] == digest {
				delete(left, name)
				missing--
			} else {
				free = append(free, name)
			}
		}
		for _, name := range free[:missing] {
			c.Create = append(c.Create, newNode(cluster, group, name))
		}
	}
	c.Delete = slices.Sorted(maps.Keys(left))
	return c
}

// Count returns the groups with the numbers of Nodes that they have. It leaves out those with none.
func Count(groups []config.SimulatedNodes, existing []corev1.Node) (counted []config.SimulatedNodes) {
	counts := map[string]int{}
	for _, object := range existing {
		counts[object.Labels[config.SimulatedKey]]++
	}
	for _, group := range groups {
		if group.Count = counts[group.Name]; group.Count > 0 {
			counted = append(counted, group)
		}
	}
	return counted
}
