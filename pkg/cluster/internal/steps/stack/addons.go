package stack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/image/nodeimage"
	"github.com/kjoin/kjoin/pkg/cluster/internal/retry"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/addon"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// FindAddons pulls or builds the add-ons' images for a version of Kubernetes, and reads their manifests.
func (s *Stack) FindAddons(ctx context.Context, images nodeimage.Builder, kubernetes string) error {
	for _, a := range s.addons {
		if running, err := version.ParseGeneric(kubernetes); err == nil && running.Minor() < a.Since {
			return failure.Errorf(failure.ErrInvalid,
				"the add-on %s needs Kubernetes 1.%d or later, not %s", a.Name, a.Since, kubernetes)
		}
		image, files, err := images.Addon(ctx, a)
		if err != nil {
			return fmt.Errorf("the add-on %s: %w", a.Name, err)
		}
		// containerd knows an image that has both a tag and a digest by the digest alone.
		named, err := reference.ParseDockerRef(image)
		if err != nil {
			return err
		}
		s.AddonImages = append(s.AddonImages, named.String())
		e := s.entries[slices.IndexFunc(s.entries, func(e *entry) bool { return e.name == a.Name })]
		for _, file := range append(files, a.Objects(image)) {
			objects, err := manifest.ParseOutput("the add-on "+a.Name, file)
			if err != nil {
				return err
			}
			e.objects = append(e.objects, objects...)
		}
	}
	return nil
}

// AddonPorts returns the port of each of some add-ons that has a Service to publish, by the add-on's name.
func AddonPorts(ranges state.Ranges, addons []string) map[string]config.PortMapping {
	loopback, ports := "127.0.0.1", map[string]config.PortMapping{}
	if len(ranges.ServiceSubnets) > 0 && ranges.ServiceSubnets[0].Addr().Is6() {
		loopback = "::1"
	}
	for _, a := range addon.Named(addons...) {
		if service := a.Publish; service != nil {
			ports[a.Name] = config.PortMapping{
				ListenAddress: loopback, ContainerPort: int32(service.Port), Protocol: config.TCP, // a port fits
				Service: service.Namespace + "/" + service.Name,
			}
		}
	}
	return ports
}

// metricsPatience is how long the pods get to appear in the metrics. That takes two of the kubelet's samples.
const metricsPatience = time.Minute

// awaitAddons returns when kubectl top works for the nodes, and for the pods that run.
func (in *Installer) awaitAddons(ctx context.Context, nodes []state.Container, events event.Sink) error {
	if !addon.VerifiesKubelets(in.config.Addons) {
		return nil
	}
	return events.Step("the first metrics", "", func() error {
		err := retry.Until(ctx, 5*pause, func() error {
			measured, err := in.measured(ctx, "nodes")
			if err == nil && len(measured) < len(nodes) {
				return fmt.Errorf("metrics-server has the metrics of %d of the %d nodes", len(measured), len(nodes))
			}
			return err
		})
		if err != nil {
			return err
		}
		limited, cancel := deadline.Within(ctx, metricsPatience)
		defer cancel()
		err = retry.Until(limited, 5*pause, func() error { return in.checkPodMetrics(limited) })
		if errors.Is(err, failure.ErrTimeout) && ctx.Err() == nil {
			events.Warnf("%v", err)
			return nil
		}
		return err
	})
}

func (in *Installer) checkPodMetrics(ctx context.Context) error {
	measured, err := in.measured(ctx, "pods")
	if err != nil {
		return err
	}
	pods, err := in.client.Typed.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		lasts := pod.Status.Phase == corev1.PodRunning && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways
		if name := pod.Namespace + "/" + pod.Name; lasts && !measured[name] {
			return fmt.Errorf("metrics-server has no metrics of the pod %s yet", name)
		}
	}
	return nil
}

// measured returns the NAMESPACE/NAME of each node or pod that has metrics.
func (in *Installer) measured(ctx context.Context, resource string) (map[string]bool, error) {
	body, err := in.client.Typed.Discovery().RESTClient().Get().AbsPath("/apis/metrics.k8s.io/v1beta1", resource).DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	var list metav1.PartialObjectMetadataList
	err = json.Unmarshal(body, &list)
	names := map[string]bool{}
	for _, item := range list.Items {
		names[item.Namespace+"/"+item.Name] = true
	}
	return names, err
}
