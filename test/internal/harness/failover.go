package harness

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// writesResume is how long the API may refuse writes after it has lost one of three control planes.
const writesResume = 15 * time.Second

// AssertWritesResume writes through a client that was connected before a fault.
func (c *Cluster) AssertWritesResume(t testing.TB, fault func()) {
	t.Helper()
	client := c.Client(t)
	write := func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		_, err := client.CoreV1().ConfigMaps("default").Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "write-"}}, metav1.CreateOptions{})
		return err
	}
	Check(t, write())
	began := time.Now()
	fault()
	Eventually(t, writesResume-time.Since(began), write)
	t.Logf("writes resumed after %.1fs", time.Since(began).Seconds())
}

// AskEtcd posts JSON to a path of etcd's HTTP API on a control plane, and decodes the reply.
func AskEtcd[Reply any](t testing.TB, c *Cluster, node, path, request string) (reply Reply) {
	t.Helper()
	Check(t, json.Unmarshal([]byte(c.OnNode(t, node, `cd `+PKI()+`
curl -sS --noproxy '*' --cacert etcd/ca.crt --cert apiserver-etcd-client.crt --key apiserver-etcd-client.key -d '`+request+`' https://127.0.0.1:2379/v3/`+path)), &reply))
	return reply
}
