package stack

import (
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kjoin/kjoin/pkg/cluster/internal/deadline"
	"github.com/kjoin/kjoin/pkg/internal/apply"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

// explain adds advice to an error, and hides the values of the cluster's Secrets, which charts and operators also make.
func (in *Installer) explain(ctx context.Context, err error) error {
	if err == nil || errors.Is(ctx.Err(), context.Canceled) {
		return in.withoutSecrets(err)
	}
	in.learnSecrets(ctx)
	switch text := err.Error(); {
	case errors.Is(err, apply.ErrNotServed), strings.Contains(text, "no matches for kind"):
		err = failure.WithFix(err, `check its apiVersion and kind; if a later entry brings its CRD, name that entry in "after"`)
	case strings.Contains(text, "ImagePull"), strings.Contains(text, "ErrImageNeverPull"):
		err = failure.WithFix(err, `if the image is one of the engine's, list it in "images", with another tag than latest`)
	}
	return in.withoutSecrets(err)
}

func (in *Installer) learnSecrets(ctx context.Context) {
	ctx, cancel := deadline.ForCleanup(ctx, 5*time.Second)
	defer cancel()
	// Without the list, the values that the files have are still hidden.
	if list, err := in.client.Typed.CoreV1().Secrets("").List(ctx, metav1.ListOptions{}); err == nil {
		for _, secret := range list.Items {
			in.secrets = append(in.secrets, valuesOf(secret)...)
		}
	}
}

// valuesOf leaves out the Secrets of Kubernetes and of helm, whose values are words such as "default".
func valuesOf(secret corev1.Secret) (values []string) {
	switch secret.Type {
	case corev1.SecretTypeBootstrapToken, "helm.sh/release.v1", inventoryType:
		return nil
	case corev1.SecretTypeServiceAccountToken:
		return []string{string(secret.Data[corev1.ServiceAccountTokenKey])}
	}
	for _, value := range secret.Data {
		values = append(values, string(value))
	}
	return values
}
