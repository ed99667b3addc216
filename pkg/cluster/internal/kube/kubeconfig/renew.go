package kubeconfig

import (
	"bytes"
	"context"
	"encoding/base64"
	"slices"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
)

// RenewClient gives the entry e the certificate and key that client returns, in each file
// where its own has expired or soon will, and returns those files. It changes nothing else.
// An entry with another CA belongs to another cluster, and a file that cannot be read is skipped.
func RenewClient(
	ctx context.Context, explicitPath string, e Entry, now time.Time, client func() (Entry, error),
) (renewed []string, err error) {
	paths, err := searchPath(explicitPath)
	if err != nil || isDue(e.Cert, now) {
		return nil, err
	}
	for _, path := range paths {
		// This read takes no lock, so that a file with nothing to renew is never waited for.
		file, err := clientcmd.LoadFromFile(path)
		if err != nil {
			continue
		}
		cluster, user := file.Clusters[e.Name], file.AuthInfos[e.Name]
		if cluster == nil || user == nil || !bytes.Equal(cluster.CertificateAuthorityData, e.CA) ||
			!isDue(user.ClientCertificateData, now) {
			continue
		}
		fresh, err := client()
		if err != nil {
			return renewed, err
		}
		if err := edit(ctx, path, func(d *document) { d.setClient(fresh) }); err != nil {
			return renewed, err
		}
		renewed = append(renewed, path)
	}
	return renewed, nil
}

func isDue(certificate []byte, now time.Time) bool {
	parsed, err := cert.ParseCertsPEM(certificate)
	return err == nil && pki.Due(parsed[0], now)
}

func (d *document) setClient(e Entry) {
	at := slices.IndexFunc(d.lists["users"], named(e.Name))
	if at < 0 {
		return
	}
	item := d.lists["users"][at]
	if user := fromJSON[object](item["user"]); user != nil {
		user["client-certificate-data"] = toJSON(base64.StdEncoding.EncodeToString(e.Cert))
		user["client-key-data"] = toJSON(base64.StdEncoding.EncodeToString(e.Key))
		item["user"] = toJSON(user)
	}
}

// Expired reports whether the entry's client certificate has, by this machine's clock.
func (e Entry) Expired() bool {
	parsed, err := cert.ParseCertsPEM(e.Cert)
	return err == nil && time.Now().After(parsed[0].NotAfter)
}
