package kjointest_test

import (
	"fmt"
	"os"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kjoin/kjoin/pkg/cluster"
	"github.com/kjoin/kjoin/pkg/kjointest"
)

// An example is given no *testing.T, so these show the test as a function.

func ExampleNew() {
	_ = func(t *testing.T) {
		c := kjointest.New(t, kjointest.Options{Workers: 2})

		nodes, err := kubernetes.NewForConfigOrDie(c.REST).CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
		if err != nil || len(nodes.Items) != 3 {
			t.Fatalf("got %v, %v", nodes, err)
		}
		// See how the code under test takes the loss of a node.
		if err := c.Disconnect(t.Context(), "worker2"); err != nil {
			t.Fatal(err)
		}
	}
}

func ExampleShare() {
	shared := kjointest.Share(kjointest.Options{Workers: 1})

	// This is TestMain.
	_ = func(m *testing.M) { os.Exit(shared.Run(m)) }

	// This is any test.
	_ = func(t *testing.T) {
		t.Parallel()
		fmt.Println("kubectl --kubeconfig", shared.Get(t).KubeconfigPath)
	}
}

func ExampleOptions_reuse() {
	_ = func(t *testing.T) {
		// With REUSE=dev, only the first run waits for a cluster.
		c := kjointest.New(t, kjointest.Options{Reuse: os.Getenv("REUSE")})
		if _, err := c.LoadImages(t.Context(), []string{"my-operator:dev"}, cluster.LoadOptions{}); err != nil {
			t.Fatal(err)
		}
	}
}
