package actions

import (
	"context"

	"github.com/kjoin/kjoin/pkg/cluster/internal/kube"
)

const (
	// WellKnownToken is the one that kind's users have in their patches.
	WellKnownToken = "abcdef.0123456789abcdef" // it is public, and valid only during a join
	// LoginTokenID is the first half of every LoginToken.
	LoginTokenID = "kjoin0"
)

// RevokeLeftovers revokes the tokens that a killed command may have left. A
// token is revoked by its ID alone.
func RevokeLeftovers(ctx context.Context, api kube.API) error {
	if err := api.RevokeToken(ctx, WellKnownToken); err != nil {
		return err
	}
	return api.RevokeToken(ctx, LoginTokenID)
}
