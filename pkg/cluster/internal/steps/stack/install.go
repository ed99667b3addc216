package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/cluster/internal/event"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/apply"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/manifest"
)

// Define connects, and applies the namespaces and CRDs of all manifests that wait for no other entry.
// It needs only a ready API server.
func (in *Installer) Define(ctx context.Context, via state.Container) error {
	if err := in.connect(ctx, via); err != nil {
		return err
	}
	var definitions []manifest.Object
	for _, e := range in.entries {
		definitions = append(definitions, e.part(true)...)
	}
	if err := in.client.Apply(ctx, "", definitions); err != nil {
		return in.explain(ctx, err)
	}
	for _, e := range in.entries {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.namespace}}
		_, err := in.client.Typed.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("create the namespace %s: %w", e.namespace, err)
		}
	}
	return nil
}

// part returns those of an entry's objects that Define applies, or the others.
func (e *entry) part(defined bool) []manifest.Object {
	return slices.DeleteFunc(slices.Clone(e.objects), func(o manifest.Object) bool {
		return defined != (apply.IsDefinition(o) && e.chart == nil && len(e.after) == 0)
	})
}

// Install follows Define, and installs each entry. With wait, it returns when all are ready.
func (in *Installer) Install(ctx context.Context, nodes []state.Container, wait bool, events event.Sink) error {
	in.client.OnPending = newProgress(events).show
	return in.explain(ctx, in.install(ctx, nodes, wait, events))
}

func (in *Installer) install(ctx context.Context, nodes []state.Container, wait bool, events event.Sink) error {
	for _, e := range in.entries {
		if err := in.awaitTurn(ctx, e, nodes); err != nil {
			return err
		}
		var err error
		// The error names the entry in its own words.
		_ = events.Step(e.name, "", func() error { err = in.installOne(ctx, e); return nil })
		if err != nil {
			return err
		}
	}
	if !wait {
		return nil
	}
	if err := in.awaitEntries(ctx, in.entries, nodes); err != nil {
		return err
	}
	return in.awaitAddons(ctx, nodes, events)
}

// awaitTurn waits for the entries that one comes after, and for the webhooks of all earlier ones.
func (in *Installer) awaitTurn(ctx context.Context, e *entry, nodes []state.Container) error {
	earlier := slices.DeleteFunc(slices.Clone(in.entries), func(other *entry) bool { return !e.follows(other) })
	if len(earlier) > 0 {
		if err := in.awaitEntries(ctx, earlier, nodes); err != nil {
			return err
		}
	}
	waited, err := in.client.AwaitWebhooks(ctx)
	if err != nil || !waited {
		return err
	}
	return in.awaitServices(ctx, state.WithRole(nodes, state.ControlPlane))
}

func (in *Installer) installOne(ctx context.Context, e *entry) error {
	if e.chart == nil {
		return in.client.Apply(ctx, e.namespace, e.part(false))
	}
	err := in.withKubeconfig(func(path string) error {
		return in.client.Guard(ctx, func(ctx context.Context) (err error) {
			e.objects, err = installChart(ctx, path, e)
			return err
		})
	})
	if err != nil {
		return err
	}
	return in.client.Adopt(ctx, e.namespace, e.objects)
}

func (in *Installer) awaitEntries(ctx context.Context, entries []*entry, nodes []state.Container) error {
	var objects []manifest.Object
	for _, e := range entries {
		objects = append(objects, e.part(false)...)
	}
	if err := in.client.Await(ctx, objects); err != nil {
		return err
	}
	return in.awaitServices(ctx, nodes)
}

// explain adds advice to an error, and hides the values of the cluster's Secrets, which charts and operators also make.
func (in *Installer) explain(ctx context.Context, err error) error {
	if err == nil || errors.Is(ctx.Err(), context.Canceled) {
		return in.withoutSecrets(err)
	}
	ctx, cancel := deadline.ForCleanup(ctx, 5*time.Second)
	defer cancel()
	// Without the list, the values that the files have are still hidden.
	if list, err := in.client.Typed.CoreV1().Secrets("").List(ctx, metav1.ListOptions{}); err == nil {
		for _, secret := range list.Items {
			in.secrets = append(in.secrets, valuesOf(secret)...)
		}
	}
	switch text := err.Error(); {
	case errors.Is(err, apply.ErrNotServed), strings.Contains(text, "no matches for kind"):
		err = failure.WithFix(err, `check its apiVersion and kind; if a later entry brings its CRD, name that entry in "after"`)
	case strings.Contains(text, "ImagePull"), strings.Contains(text, "ErrImageNeverPull"):
		err = failure.WithFix(err, `if the image is one of the engine's, list it in "images", with another tag than latest`)
	}
	return in.withoutSecrets(err)
}

// valuesOf leaves out the Secrets of Kubernetes and of helm, whose values are words such as "default".
func valuesOf(secret corev1.Secret) (values []string) {
	switch secret.Type {
	case corev1.SecretTypeBootstrapToken, "helm.sh/release.v1":
		return nil
	case corev1.SecretTypeServiceAccountToken:
		return []string{string(secret.Data[corev1.ServiceAccountTokenKey])}
	}
	for _, value := range secret.Data {
		values = append(values, string(value))
	}
	return values
}
