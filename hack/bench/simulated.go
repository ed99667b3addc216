package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kjoin/kjoin/pkg/config"
)

// simulatedCounts are the numbers of simulated nodes. Each gets two pods for each node.
var simulatedCounts = []int{1000, 5000}

func simulatedRows(count int) (nodes, pods, rss, pss row) {
	id, title := fmt.Sprintf("simulated-%d-", count), fmt.Sprintf("%d simulated nodes on 1 + 3, ", count)
	return row{id + "nodes", title + "Ready", seconds}, row{id + "pods", title + fmt.Sprintf("%d pods Ready", 2*count), seconds},
		row{id + "rss", title + "memory (RSS) with the pods", mebibytes}, row{id + "pss", title + "memory (PSS) with the pods", mebibytes}
}

func (c *cluster) simulate(ctx context.Context, count int) error {
	settings, err := clientConfig(c.kubeconfig, c.engine.dialer())
	if err != nil {
		return err
	}
	settings.Timeout = 0
	client, err := coreclient.NewForConfig(settings)
	if err != nil {
		return err
	}
	nodes, pods, rss, pss := simulatedRows(count)
	err = c.time(nodes, func(time.Time) error {
		if err := c.do(ctx, "add", "node", "--simulated", "--count", strconv.Itoa(count)); err != nil {
			return err
		}
		_, err := awaitNodes(ctx, client, c.nodes()+count, time.Time{})
		return err
	})
	if err == nil {
		err = c.time(pods, func(time.Time) error { return runSimulatedPods(ctx, client.Pods(metav1.NamespaceDefault), 2*count) })
	}
	if err != nil {
		return err
	}
	return c.measureMemory(ctx, rss, pss)
}

// runSimulatedPods leaves the choice of their nodes to the scheduler.
func runSimulatedPods(ctx context.Context, pods coreclient.PodInterface, count int) error {
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "simulated-"}, Spec: corev1.PodSpec{
		Tolerations: []corev1.Toleration{{Key: config.SimulatedKey, Operator: corev1.TolerationOpExists}}, NodeSelector: map[string]string{config.SimulatedKey: "simulated"},
		Containers: []corev1.Container{{Name: "main", Image: "none"}},
	}}
	var creating errgroup.Group
	creating.SetLimit(8)
	for range count {
		creating.Go(func() error {
			_, err := pods.Create(ctx, pod.DeepCopy(), metav1.CreateOptions{})
			return err
		})
	}
	for err := creating.Wait(); ; err = sleep(ctx, time.Second) {
		if err != nil {
			return err
		}
		// kwok makes a pod Running and Ready in one step.
		pending, err := pods.List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Pending", Limit: 1})
		if err != nil || len(pending.Items) == 0 {
			return err
		}
	}
}
