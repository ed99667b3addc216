// Command e2eframework takes a cluster through its life with the unmodified kind
// provider of sigs.k8s.io/e2e-framework, which runs the program named kind on PATH.
// It is a module of its own so that kjoin does not depend on that framework.
//
// Usage: e2eframework NAME IMAGE LOG-FOLDER
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/e2e-framework/klient"
	"sigs.k8s.io/e2e-framework/klient/wait"
	"sigs.k8s.io/e2e-framework/klient/wait/conditions"
	"sigs.k8s.io/e2e-framework/third_party/kind"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: e2eframework NAME IMAGE LOG-FOLDER")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, name, image, logs string) (err error) {
	// Without one, the provider would install the real kind.
	if _, err := exec.LookPath("kind"); err != nil {
		return err
	}
	provider := kind.NewCluster(name)
	provider.SetDefaults()
	if _, err := provider.Create(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, provider.Destroy(ctx)) }()
	fmt.Println("context:", provider.GetKubectlContext())

	client, err := klient.New(provider.KubernetesRestConfig())
	if err != nil {
		return err
	}
	if err := provider.WaitForControlPlane(ctx, client); err != nil {
		return fmt.Errorf("wait for the control plane: %w", err)
	}
	if err := provider.LoadImage(ctx, image); err != nil {
		return err
	}
	if err := runPod(ctx, client, image); err != nil {
		return fmt.Errorf("run a pod of %s: %w", image, err)
	}
	return provider.ExportLogs(ctx, logs)
}

// runPod waits until a pod of the image, with the image's own command, has succeeded.
func runPod(ctx context.Context, client klient.Client, image string) error {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "loaded", Namespace: metav1.NamespaceDefault},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{{Name: "loaded", Image: image, ImagePullPolicy: corev1.PullNever}},
		},
	}
	if err := client.Resources().Create(ctx, pod); err != nil {
		return err
	}
	succeeded := conditions.New(client.Resources()).PodPhaseMatch(pod, corev1.PodSucceeded)
	return wait.For(succeeded, wait.WithInterval(200*time.Millisecond), wait.WithTimeout(time.Minute))
}
