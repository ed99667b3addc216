package kubeadm

import (
	"context"
	"net/netip"
	"regexp"
	"time"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/kubeadm"
)

// loginTokenID is fixed, so that the next command can revoke what a killed one has left.
const loginTokenID = "kjoin0"

// tokens are the bootstrap tokens of one command.
type tokens struct {
	// discovery is the token with which a node finds the cluster's CA.
	discovery string
	// login, if set, is the token with which it authenticates. The API server remembers an
	// accepted token for 10 s, revoked or not, so no node logs in with the well-known one.
	login string
}

var tokenForm = regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)

func checkToken(given string) error {
	if given != "" && !tokenForm.MatchString(given) {
		return failure.Errorf(failure.ErrInvalid, "the token is not of the form [a-z0-9]{6}.[a-z0-9]{16}")
	}
	return nil
}

// tokensOf returns the token that the user gave, or else the well-known one. Anyone who
// can reach the API could use that, so an API beyond loopback gets a random token.
func tokensOf(r distro.Request) tokens {
	given := r.Tokens.Given
	address, _ := netip.ParseAddr(r.Config.Networking.APIServerAddress)
	switch {
	case given == kubeadm.WellKnownToken || given == "" && address.IsLoopback():
		return tokens{discovery: kubeadm.WellKnownToken, login: loginTokenID + "." + r.Tokens.Secret("login")}
	case given == "":
		return tokens{discovery: r.Tokens.Secret("ID")[:6] + "." + r.Tokens.Secret("discovery")}
	}
	return tokens{discovery: given}
}

// hidden returns tokens that may be shown.
func (t tokens) hidden() tokens {
	if t.login != "" {
		return tokens{discovery: t.discovery, login: "<token>"}
	}
	return tokens{discovery: "<token>"}
}

// grant opens the cluster to joining nodes. With sign, it signs cluster-info itself.
func (t tokens) grant(ctx context.Context, api kube.API, ttl time.Duration, sign bool) error {
	const group = "system:bootstrappers:kubeadm:default-node-token"
	if t.login != "" {
		if err := api.GrantToken(ctx, t.login, kube.Grant{TTL: ttl, Group: group, AuthenticationOnly: true}); err != nil {
			return err
		}
	}
	return api.GrantToken(ctx, t.discovery, kube.Grant{TTL: ttl, Group: group, Sign: sign, SigningOnly: t.login != ""})
}

func (t tokens) revoke(ctx context.Context, api kube.API) error {
	if err := api.RevokeToken(ctx, t.discovery); err != nil || t.login == "" {
		return err
	}
	return api.RevokeToken(ctx, t.login)
}

// RevokeTokens implements distro.Kind.
func (Kind) RevokeTokens(ctx context.Context, api kube.API, r distro.Request) error {
	return tokensOf(r).revoke(ctx, api)
}

// RevokeLeftoverTokens needs no secret, since a token is revoked by its ID alone.
func (driver) RevokeLeftoverTokens(ctx context.Context, api kube.API) error {
	return tokens{discovery: kubeadm.WellKnownToken, login: loginTokenID}.revoke(ctx, api)
}
