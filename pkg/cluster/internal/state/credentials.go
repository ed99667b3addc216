package state

import (
	"cmp"
	"strings"

	"github.com/kjoin/kjoin/pkg/config"
)

// PasswordVariables maps a registry's host to the environment variable that its password was read from.
type PasswordVariables map[string]string

// PasswordVariablesOf returns those of a config that is not resolved yet. cfg may be nil.
func PasswordVariablesOf(cfg *config.Cluster) PasswordVariables {
	if cfg == nil {
		return nil
	}
	variables := PasswordVariables{}
	for _, registry := range cfg.Registries {
		if registry.PasswordEnv != "" {
			variables[strings.ToLower(registry.Host)] = registry.PasswordEnv
		}
	}
	return variables
}

// For returns the variable for a host's password. A password that came from no variable
// gets one that is named after the host, such as KJOIN_PASSWORD_GHCR_IO.
func (v PasswordVariables) For(host string) string {
	letterOrDigit := func(r rune) rune {
		if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}
	return cmp.Or(v[host], "KJOIN_PASSWORD_"+strings.Map(letterOrDigit, strings.ToUpper(host)))
}
