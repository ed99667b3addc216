package distro

import (
	"context"
	"crypto/rand"
	"net/netip"
	"strings"
	"time"

	bootstraputil "k8s.io/cluster-bootstrap/token/util"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/kubeadm"
)

// loginTokenID is fixed, so that the next command can revoke what a killed one has left.
const loginTokenID = "kjoin0"

// Tokens are the bootstrap tokens of one command.
type Tokens struct {
	// discovery is the token with which a node finds the cluster's CA.
	discovery string
	// login, if set, is the token with which it authenticates. The API server remembers an
	// accepted token for 10 s, revoked or not, so no node logs in with the well-known one.
	login string
}

// NewTokens returns the token that the user gave, or else the well-known one. Anyone who
// can reach the API could use that, so an API beyond loopback gets a random token.
func NewTokens(given, apiAddress string) (Tokens, error) {
	address, _ := netip.ParseAddr(apiAddress)
	switch {
	case given == kubeadm.WellKnownToken || given == "" && address.IsLoopback():
		return Tokens{discovery: kubeadm.WellKnownToken, login: bootstraputil.TokenFromIDAndSecret(loginTokenID, strings.ToLower(rand.Text()[:16]))}, nil
	case given == "":
		random, err := bootstraputil.GenerateBootstrapToken()
		return Tokens{discovery: random}, err
	case !bootstraputil.IsValidBootstrapToken(given):
		return Tokens{}, failure.Errorf(failure.ErrInvalid, "the token is not of the form [a-z0-9]{6}.[a-z0-9]{16}")
	}
	return Tokens{discovery: given}, nil
}

// hidden returns Tokens that may be shown.
func (t Tokens) hidden() Tokens {
	if t.login != "" {
		return Tokens{discovery: t.discovery, login: "<token>"}
	}
	return Tokens{discovery: "<token>"}
}

// grant opens the cluster to joining nodes. With sign, it signs cluster-info itself.
func (t Tokens) grant(ctx context.Context, api kube.API, ttl time.Duration, sign bool) error {
	const group = "system:bootstrappers:kubeadm:default-node-token"
	if t.login != "" {
		if err := api.GrantToken(ctx, t.login, kube.Grant{TTL: ttl, Group: group, AuthenticationOnly: true}); err != nil {
			return err
		}
	}
	return api.GrantToken(ctx, t.discovery, kube.Grant{TTL: ttl, Group: group, Sign: sign, SigningOnly: t.login != ""})
}

func (t Tokens) revoke(ctx context.Context, api kube.API) error {
	if err := api.RevokeToken(ctx, t.discovery); err != nil || t.login == "" {
		return err
	}
	return api.RevokeToken(ctx, t.login)
}

// RevokeLeftoverTokens revokes those that a killed command may have left. A token is revoked by its ID alone.
func RevokeLeftoverTokens(ctx context.Context, api kube.API) error {
	return Tokens{discovery: kubeadm.WellKnownToken, login: loginTokenID}.revoke(ctx, api)
}
