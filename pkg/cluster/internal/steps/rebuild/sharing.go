package rebuild

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/etcd"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/machine"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// share is a folder of the host that a saved node can write to, and that another cluster mounts too.
type share struct {
	node snapshot.Container
	// target is where the node mounts the folder, and theirs is the part or the parent of it that the
	// other cluster mounts.
	target, folder, theirs string
	other                  *state.Cluster
}

// checkSharing refuses containers, before they start, whose volumes are also those of a cluster
// with the same origin. It names the other folders that they share with any cluster.
func (p Placed) checkSharing(ctx context.Context, d distro.Distribution, made []state.Container) error {
	if p.Next.ID == p.Record.ID {
		return nil
	}
	shares, err := p.findShares(ctx)
	if err != nil || len(shares) == 0 {
		return err
	}
	volumes, err := savedVolumes(ctx, d, state.WithRole(made, state.ControlPlane)[0])
	if err != nil {
		return fmt.Errorf("find the volumes in the snapshot's etcd: %w", err)
	}
	var claims, folders []string
	for _, each := range shares {
		folders = append(folders, fmt.Sprintf("%s with the cluster %q", each.folder, each.other.Name))
		if record, err := each.other.Record(ctx); err == nil && record.Installed() != p.Record.Installed() {
			continue
		}
		for _, volume := range volumes {
			if claim := volume.Spec.ClaimRef; claim != nil && p.isOnNode(volume, each.node) && each.holds(ctx, volume) {
				claims = append(claims, fmt.Sprintf("the claim %s/%s in %s, with the cluster %q",
					claim.Namespace, claim.Name, each.folder, each.other.Name))
			}
		}
	}
	if len(claims) > 0 {
		err := failure.Errorf(failure.ErrRefused,
			"the cluster %q would share the data of volumes, which either cluster could erase: %s",
			p.Next.Name, strings.Join(sortedSet(claims), "; "))
		return failure.WithFix(err, "delete the other cluster first, "+
			"or keep those volumes out of extraMounts, so that a snapshot holds their data")
	}
	for _, folder := range sortedSet(folders) {
		p.Events.Warnf("the cluster %q shares the host's writable folder %s", p.Next.Name, folder)
	}
	return nil
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

func (p Placed) findShares(ctx context.Context) ([]share, error) {
	var own []share
	for _, n := range p.Nodes() {
		mounts := p.spec(n).WritableMounts()
		for target := range mounts {
			folder, _ := mounts.Locate(target)
			// A path that this machine lacks is on the engine's, and may be a folder.
			if info, err := os.Stat(folder); folder != "" && (err != nil || info.IsDir()) {
				own = append(own, share{node: n, target: target, folder: folder})
			}
		}
	}
	if len(own) == 0 {
		return nil, nil
	}
	clusters, err := state.List(ctx, p.Engine)
	if err != nil {
		return nil, err
	}
	var shares []share
	for _, other := range clusters {
		if other.Name == p.Next.Name {
			continue
		}
		mounted, err := hostPaths(ctx, other)
		if err != nil {
			return nil, err
		}
		for _, each := range own {
			for _, theirs := range mounted {
				if overlap(each.folder, theirs) {
					each.other, each.theirs = other, theirs
					shares = append(shares, each)
				}
			}
		}
	}
	return shares, nil
}

// hostPaths returns the paths of the host that a cluster's nodes mount.
func hostPaths(ctx context.Context, cluster *state.Cluster) (paths []string, err error) {
	for _, n := range cluster.Nodes() {
		mounts, err := machine.MountsOf(ctx, n)
		if err != nil {
			return nil, err
		}
		for target := range mounts {
			onHost, _ := mounts.Locate(target)
			paths = append(paths, onHost)
		}
	}
	return sortedSet(paths), nil
}

func overlap(a, b string) bool {
	a, b = filepath.ToSlash(a), filepath.ToSlash(b)
	return nodefs.Within(a, b) || nodefs.Within(b, a)
}

// holds reports whether any of a volume's data is in the shared folder.
func (s share) holds(ctx context.Context, volume *corev1.PersistentVolume) bool {
	var inNode string
	switch source := volume.Spec; {
	case source.HostPath != nil:
		inNode = source.HostPath.Path
	case source.Local != nil:
		inNode = source.Local.Path
	default:
		return false
	}
	return s.holdsPath(inNode) || s.holdsPath(s.followLinks(ctx, inNode))
}

// followLinks asks the other cluster's copy of the node where a path leads. A node that does not run cannot tell.
func (s share) followLinks(ctx context.Context, inNode string) string {
	twin, err := s.other.Node(s.node.Hostname)
	if err != nil || !twin.Running() {
		return inNode
	}
	resolved, err := node.Output(ctx, twin, "realpath", path.Join("/", inNode))
	if err != nil {
		return inNode
	}
	return strings.TrimSuffix(string(resolved), "\n")
}

func (s share) holdsPath(inNode string) bool {
	onHost, target := machine.Spec{Config: s.node.Config}.WritableMounts().Locate(inNode)
	return target == s.target && overlap(onHost, s.theirs) || nodefs.Within(s.target, nodefs.Resolve(inNode))
}

// isOnNode reports whether a volume may be used on a node, which is so unless it is tied to other nodes by name.
func (p Placed) isOnNode(volume *corev1.PersistentVolume, n snapshot.Container) bool {
	affinity := volume.Spec.NodeAffinity
	if affinity == nil || affinity.Required == nil {
		return true
	}
	var names []string
	for _, term := range affinity.Required.NodeSelectorTerms {
		for _, requirement := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			if requirement.Operator == corev1.NodeSelectorOpIn {
				names = append(names, requirement.Values...)
			}
		}
	}
	named := func(n snapshot.Container) bool { return slices.Contains(names, n.Hostname) }
	return named(n) || !slices.ContainsFunc(p.Nodes(), named)
}

var volumeKeys = regexp.MustCompile(`^/[^/]+/persistentvolumes/`)

// savedVolumes reads the PersistentVolumes from a control plane that has not started.
// By the time that its API answered, pods would be writing to them.
func savedVolumes(
	ctx context.Context, d distro.Distribution, controlPlane state.Container,
) ([]*corev1.PersistentVolume, error) {
	facts, err := d.CreationFacts()
	if err != nil {
		return nil, err
	}
	database, err := controlPlane.ReadFile(ctx, path.Join(facts.Storage.EtcdFolders[0], etcd.DatabaseFile))
	if err != nil {
		return nil, err
	}
	values, err := etcd.ReadDatabase(database, volumeKeys)
	if err != nil {
		return nil, err
	}
	var volumes []*corev1.PersistentVolume
	for key, value := range values {
		volume := new(corev1.PersistentVolume)
		if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(value, nil, volume); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		volumes = append(volumes, volume)
	}
	return volumes, nil
}
