package create

import (
	"crypto/rand"
	"net/netip"
	"regexp"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/ops/create/actions"
	"github.com/kjoin/kjoin/pkg/internal/failure"
)

var tokenForm = regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)

// chooseToken returns the bootstrap token of one command. Anyone who can reach
// the API could join with the well-known one, so it serves only on loopback.
func chooseToken(given, apiAddress string) (string, error) {
	if given != "" {
		if !tokenForm.MatchString(given) {
			return "", failure.Errorf(failure.ErrInvalid, "the token is not of the form [a-z0-9]{6}.[a-z0-9]{16}")
		}
		return given, nil
	}
	if address, err := netip.ParseAddr(apiAddress); err == nil && address.IsLoopback() {
		return actions.WellKnownToken, nil
	}
	random := strings.ToLower(rand.Text())
	return random[:6] + "." + random[6:22], nil
}

// loginToken returns what nodes authenticate with in place of the well-known
// token. The API server remembers an accepted token for 10 s, revoked or not, so
// that one would outlive the command. The ID is fixed, so that the next command
// revokes what a killed one has left.
func loginToken(token string) string {
	if token != actions.WellKnownToken {
		return ""
	}
	return actions.LoginTokenID + "." + strings.ToLower(rand.Text()[:16])
}
