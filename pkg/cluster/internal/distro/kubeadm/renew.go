package kubeadm

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

// errNoIssuer is returned for a certificate whose CA's key is not in the cluster.
var errNoIssuer = errors.New("the key of its CA is not in the cluster")

// RenewCertificates renews those certificates of a running node that have expired or soon
// will. It takes the CAs from some control planes, which need not run. The keys stay, so
// the result does not depend on kubeadm's version or on the config that a node has.
func (d driver) RenewCertificates(ctx context.Context, n state.Container, controlPlanes []state.Container) (distro.Renewal, error) {
	now, files, err := d.listCertificates(ctx, n)
	result := distro.Renewal{Now: now}
	if err != nil {
		return result, err
	}
	var (
		cas          []*pki.Authority
		replacements bytes.Buffer
	)
	for _, file := range files {
		if file.chain[0].IsCA && d.isAuthority(file.path) {
			if err := d.checkAuthority(file, &result); err != nil {
				return result, err
			}
			continue
		}
		if !pki.Due(file.chain[0], now) {
			continue
		}
		if cas == nil {
			if cas, err = d.readAuthorities(ctx, controlPlanes); err != nil {
				return result, err
			}
		}
		expiry := file.chain[0].NotAfter
		content, err := renewFile(ctx, n, file, cas, now)
		switch {
		// A kubelet asks for a signed serving certificate again by itself, and runs without one.
		case errors.Is(err, errNoIssuer) && (expiry.After(now) || file.path == kubeletServing || file.path == kubeletSignedServing):
			result.Warnings = append(result.Warnings, fmt.Sprintf("%s is valid only until %s, and cannot be renewed: %v", file.path, distro.Date(expiry), err))
			continue
		case errors.Is(err, errNoIssuer):
			return result, failure.WithFix(failure.Errorf(failure.ErrRefused, "%s expired on %s, and cannot be renewed: %v", file.path, distro.Date(expiry), err),
				"replace it with one from that CA, and start again")
		case err != nil:
			return result, fmt.Errorf("renew %s: %w", file.path, err)
		}
		fmt.Fprintf(&replacements, "%s %s\n", base64.StdEncoding.EncodeToString(content), file.path)
		if result.Renewed++; result.Renewed == 1 || expiry.Before(result.Expiry) {
			result.Expiry = expiry
		}
	}
	if result.Renewed == 0 {
		return result, nil
	}
	return result, n.Run(ctx, node.Command{Args: nodefs.Script("replace-certificates"), Stdin: &replacements})
}

func (d driver) isAuthority(path string) bool {
	return slices.Contains(authorities, strings.TrimSuffix(strings.TrimPrefix(path, d.facts.CertificatesDir+"/"), ".crt"))
}

// checkAuthority refuses a CA that has expired. While a CA is rotated, its file holds several.
func (d driver) checkAuthority(file certificateFile, result *distro.Renewal) error {
	latest := slices.MaxFunc(file.chain, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	if result.Now.After(latest.NotAfter) {
		return failure.WithRemedy(failure.Errorf(failure.ErrRefused, "the cluster's CA %s expired on %s, and kjoin renews only the certificates that a CA signs", file.path, distro.Date(latest.NotAfter)),
			"check the clock of the engine's machine, or else delete the cluster and create it again", d.record.Remedy(failure.DeleteCluster))
	}
	if pki.Due(latest, result.Now) {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the cluster's CA %s expires on %s, and the cluster then stops working", file.path, distro.Date(latest.NotAfter)))
	}
	return nil
}

// readAuthorities returns the CAs whose keys a control plane holds. The result is never nil.
func (d driver) readAuthorities(ctx context.Context, controlPlanes []state.Container) ([]*pki.Authority, error) {
	cas := []*pki.Authority{}
	for _, name := range authorities {
		ca, err := d.readAuthority(ctx, name, controlPlanes)
		if err != nil {
			return nil, err
		}
		if ca != nil {
			cas = append(cas, ca)
		}
	}
	return cas, nil
}

// readAuthority returns nil if no control plane holds the key of a CA.
func (d driver) readAuthority(ctx context.Context, name string, controlPlanes []state.Container) (*pki.Authority, error) {
	path := d.facts.CertificatesDir + "/" + name
	for _, n := range controlPlanes {
		key, err := n.ReadFile(ctx, path+".key")
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		certificate, err := n.ReadFile(ctx, path+".crt")
		if err != nil {
			return nil, err
		}
		ca, err := pki.NewAuthority(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("the CA %s.crt on %s: %w", path, n.Name(), err)
		}
		return ca, nil
	}
	return nil, nil
}

// renewFile returns a file's content with a renewed certificate.
func renewFile(ctx context.Context, n node.Node, file certificateFile, cas []*pki.Authority, now time.Time) ([]byte, error) {
	// ReadFile follows no link, and the kubelet's current certificate is one.
	target, err := node.Output(ctx, n, "realpath", file.path)
	if err != nil {
		return nil, err
	}
	content, err := n.ReadFile(ctx, strings.TrimSpace(string(target)))
	if err != nil {
		return nil, err
	}
	old := file.chain[0]
	if at := slices.IndexFunc(cas, func(ca *pki.Authority) bool { return ca.Issued(old) }); at >= 0 {
		certificate, err := cas[at].Renew(old, now)
		return withPEM(content, pki.ReplaceLeaf(pemIn(content), certificate)), err
	}
	// A kubelet that makes its own certificate signs it with a CA named HOST-ca@TIME, and discards that CA's key.
	if !bytes.Equal(old.RawIssuer, old.RawSubject) && !strings.Contains(old.Issuer.CommonName, "-ca@") {
		return nil, errNoIssuer
	}
	if base, separate := strings.CutSuffix(file.path, ".crt"); separate {
		key, err := n.ReadFile(ctx, base+".key")
		if err != nil {
			return nil, err
		}
		return pki.RenewSelfSigned(old, key, now)
	}
	certificate, err := pki.RenewSelfSigned(old, content, now)
	return pki.ReplaceLeaf(content, certificate), err
}
