package apply

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// AwaitWebhooks returns when the webhooks that were applied or adopted so far have their servers. Without it, one whose
// failurePolicy is Ignore would miss the next objects. It skips a webhook whose Service is yet to come.
func (c *Client) AwaitWebhooks(ctx context.Context) (waited bool, _ error) {
	err := c.poll(ctx, c.newPodWatch(), func() (lacking []pending, _ error) {
		for _, object := range c.known {
			for _, service := range webhookServices(object) {
				up, err := c.isUp(ctx, service)
				if err != nil {
					return nil, err
				}
				if !up {
					why := "its Service " + service.Name + " has no Ready pod"
					lacking, waited = append(lacking, pending{object: object, why: why, needsOthers: true}), true
				}
			}
		}
		return lacking, nil
	})
	return waited, err
}

func webhookServices(object manifest.Object) (services []admissionv1.ServiceReference) {
	// Both kinds have these fields, and the API has accepted them.
	var configuration admissionv1.ValidatingWebhookConfiguration
	if !object.Is(manifest.Mutating, manifest.Validating) ||
		runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &configuration) != nil {
		return nil
	}
	for _, webhook := range configuration.Webhooks {
		if service := webhook.ClientConfig.Service; service != nil {
			services = append(services, admissionv1.ServiceReference{Namespace: service.Namespace, Name: service.Name})
		}
	}
	return slices.Compact(services)
}

func (c *Client) isUp(ctx context.Context, service admissionv1.ServiceReference) (bool, error) {
	hasPods := slices.ContainsFunc(c.known, func(o manifest.Object) bool {
		return o.Is("Service") && o.GetNamespace() == service.Namespace && o.GetName() == service.Name && !selectorOf(o).Empty()
	})
	if !hasPods {
		return true, nil
	}
	options := metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service.Name}
	list, err := c.Typed.DiscoveryV1().EndpointSlices(service.Namespace).List(ctx, options)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(list.Items, func(slice discoveryv1.EndpointSlice) bool {
		return slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool {
			return e.Conditions.Ready == nil || *e.Conditions.Ready
		})
	}), nil
}

func selectorOf(service manifest.Object) labels.Selector {
	selector, _, _ := unstructured.NestedStringMap(service.Object, "spec", "selector")
	return labels.SelectorFromSet(selector)
}
