//go:build e2e

// Package share_test has a TestMain of its own, as kjointest.Share asks for.
package share_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/kjointest"
	"github.com/kjoin/kjoin/test/internal/harness"
)

var (
	shared = kjointest.Share(kjointest.Options{})
	// name is that of the shared cluster, once a test has got it.
	name string
)

func TestMain(m *testing.M) {
	code := shared.Run(m)
	if err := checkGone(context.Background()); err != nil {
		fmt.Println(err)
		code = 1
	}
	os.Exit(code)
}

func checkGone(ctx context.Context) error {
	provider, err := cluster.Connect(ctx, cluster.Options{})
	if err != nil {
		return err
	}
	defer provider.Close()
	if _, err := provider.Get(ctx, name); !errors.Is(err, cluster.ErrNotFound) {
		return errors.Join(fmt.Errorf("the shared cluster %s outlives the tests", name), err)
	}
	return nil
}

func TestOneClusterOutlivesEachTest(t *testing.T) {
	client := func(t *testing.T) kubernetes.Interface {
		got := shared.Get(t)
		name = got.Name()
		client, err := kubernetes.NewForConfig(got.REST)
		harness.Check(t, err)
		return client
	}
	t.Run("write", func(t *testing.T) {
		note := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "note"}}
		_, err := client(t).CoreV1().ConfigMaps("default").Create(t.Context(), note, metav1.CreateOptions{})
		harness.Check(t, err)
	})
	t.Run("read", func(t *testing.T) {
		_, err := client(t).CoreV1().ConfigMaps("default").Get(t.Context(), "note", metav1.GetOptions{})
		harness.Check(t, err)
	})
}
