package create

import (
	"cmp"
	"fmt"
	"strings"
	"text/template"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kjoin/kjoin/images/node"
	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/cluster/internal/plan"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/companion"
	"github.com/kjoin/kjoin/pkg/cluster/internal/steps/enforcement"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
)

// ownAddons returns the objects that kjoin adds to a new cluster, whatever its distribution.
func ownAddons(record *state.Record, image state.Image, events event.Sink) (objects []runtime.Object, err error) {
	const noProvisioner = "the node image holds no local-path provisioner"
	switch {
	case image.Provisioner != "" && image.Helper != "":
		objects, err = storage(image, record.Config.SharedStorage)
	case record.Config.SharedStorage:
		err := failure.Errorf(failure.ErrRefused, "%s, which shared storage needs", noProvisioner)
		return nil, failure.WithFix(err, "use another node image, or leave shared storage out")
	default:
		events.Warnf("%s, so the cluster has no StorageClass", noProvisioner)
	}
	if record.EnforcesNetworkPolicy() && err == nil {
		var account []runtime.Object
		account, err = kube.Decode(nodefs.Embedded("manifests/network-policy.yaml")[0].Data)
		objects = append(objects, account...)
	}
	if record.Config.LocalRegistry != nil {
		objects = append(objects, companion.RegistryHosting(record))
	}
	return objects, err
}

// storageClass fills in images/node/manifests/storage-class.yaml.
type storageClass struct {
	Class, Name, Config string
	Default             bool
	Image, HelperImage  string
}

func storage(image state.Image, shared bool) ([]runtime.Object, error) {
	classes := []storageClass{{
		Class: "standard", Name: "local-path", Default: true,
		Config: `{"nodePathMap": [{"node": "DEFAULT_PATH_FOR_NON_LISTED_NODES", "paths": ["` + nodefs.LocalVolumes + `"]}]}`,
	}}
	// A provisioner of its own, because before v0.0.27 one serves only one kind of class (rancher/local-path-provisioner#361).
	if shared {
		classes = append(classes, storageClass{Class: "shared", Name: "shared-path", Config: fmt.Sprintf(`{"sharedFileSystemPath": %q}`, nodefs.SharedStorage)})
	}
	templates, err := template.ParseFS(node.Files, "manifests/storage*.yaml")
	if err != nil {
		return nil, err
	}
	var manifest strings.Builder
	if err := templates.ExecuteTemplate(&manifest, "storage.yaml", nil); err != nil {
		return nil, err
	}
	for _, class := range classes {
		class.Image, class.HelperImage = image.Provisioner, image.Helper
		manifest.WriteString("---\n")
		if err := templates.ExecuteTemplate(&manifest, "storage-class.yaml", class); err != nil {
			return nil, err
		}
	}
	return kube.Decode([]byte(manifest.String()))
}

// decideServices stores whether a new cluster enforces NetworkPolicy and serves LoadBalancer Services.
func decideServices(cluster *backend.Cluster) {
	networking := &cluster.Record.Config.Networking
	serves := cluster.Distro.HasKubeProxy() && !cluster.Conventions.LeavesLoadBalancers
	networking.EnforceNetworkPolicy = cmp.Or(networking.EnforceNetworkPolicy, new(!networking.DisableDefaultCNI))
	networking.LoadBalancerServices = cmp.Or(networking.LoadBalancerServices, &serves)
}

// checkPolicies adds the check that new nodes can enforce NetworkPolicy.
func (p *planner) checkPolicies(api plan.Result[kube.API], nodes []newNode, newCluster bool) *plan.Step {
	checker := enforcement.Checker{
		Events:   p.Events,
		Record:   p.factory.Record,
		Required: newCluster && p.request.Config.Networking.EnforceNetworkPolicy != nil,
		Kinds:    map[string]string{},
	}
	var booted []plan.Result[state.Container]
	for _, n := range nodes {
		checker.Kinds[n.Name] = n.Site.Name + " " + n.Image.ID
		booted = append(booted, n.booted.After(n.Registered))
	}
	return checker.Add(&p.Plan, api, booted)
}
