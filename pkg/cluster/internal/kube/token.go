package kube

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Grant says how to grant a token.
type Grant struct {
	TTL time.Duration
	// Group is the group that the token authenticates as.
	Group string
	// Sign signs cluster-info with the token, for a cluster whose controller
	// manager has not started. That later arrives at the same signature.
	Sign bool
	// AuthenticationOnly is for a token that is not used to find the cluster, and needs no signature.
	AuthenticationOnly bool
	// SigningOnly is for a token that is used for nothing else, and must not authenticate.
	SigningOnly bool
	// OnlyFor is a usage that the API server does not know. The token then does not authenticate.
	OnlyFor string
}

func (c *client) GrantToken(ctx context.Context, token string, grant Grant) error {
	id, secret, _ := strings.Cut(token, ".")
	object := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "bootstrap-token-" + id},
		Type:       corev1.SecretTypeBootstrapToken,
		StringData: map[string]string{
			"token-id": id, "token-secret": secret,
			"expiration":                     time.Now().Add(grant.TTL).UTC().Format(time.RFC3339),
			"usage-bootstrap-authentication": strconv.FormatBool(!grant.SigningOnly && grant.OnlyFor == ""),
			"usage-bootstrap-signing":        strconv.FormatBool(!grant.AuthenticationOnly),
			"auth-extra-groups":              grant.Group,
		},
	}
	if grant.OnlyFor != "" {
		object.StringData["usage-bootstrap-"+grant.OnlyFor] = "true"
	}
	secrets := c.CoreV1().Secrets(metav1.NamespaceSystem)
	err := retryCall(ctx, func() error {
		_, err := secrets.Create(ctx, object, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			_, err = secrets.Update(ctx, object, metav1.UpdateOptions{})
		}
		return err
	})
	if err != nil || grant.AuthenticationOnly {
		return err
	}
	public, signature := c.CoreV1().ConfigMaps(metav1.NamespacePublic), "jws-kubeconfig-"+id
	if grant.Sign {
		return retryCall(ctx, func() error {
			info, err := public.Get(ctx, "cluster-info", metav1.GetOptions{})
			if err != nil {
				return err
			}
			signed := info.DeepCopy()
			signed.Data[signature] = detachedSignature(info.Data["kubeconfig"], id, secret)
			return update(ctx, public, info, signed)
		})
	}
	// A joining node that looks before the signature is there backs off for 5 s.
	return await(ctx, public, "ConfigMap", "cluster-info", func(info *corev1.ConfigMap) error {
		if info.Data[signature] == "" {
			return errors.New("the controller manager has not signed cluster-info")
		}
		return nil
	})
}

// detachedSignature returns a token's signature of content: a JWS without its payload
// (RFC 7515, appendix F). kubeadm compares it with its own as text, so the header's form is fixed.
func detachedSignature(content, id, secret string) string {
	encode := base64.RawURLEncoding.EncodeToString
	header := encode([]byte(`{"alg":"HS256","kid":"` + id + `"}`))
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(header + "." + encode([]byte(content))))
	return header + ".." + encode(mac.Sum(nil))
}

func (c *client) RevokeToken(ctx context.Context, token string) error {
	id, _, _ := strings.Cut(token, ".")
	return retryCall(ctx, func() error {
		return ignoring(apierrors.IsNotFound, c.CoreV1().Secrets(metav1.NamespaceSystem).Delete(ctx, "bootstrap-token-"+id, metav1.DeleteOptions{}))
	})
}
