package rebuild

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/kjoin/kjoin/pkg/cluster/internal/distro"
	"github.com/kjoin/kjoin/pkg/cluster/internal/snapshot"
	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/containerd"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/node"
)

// Access is how the nodes reach registries. It holds credentials of the host, which an exported snapshot lacks.
type Access struct {
	Proxy      state.Proxy
	Registries []config.Registry
}

// withPasswords returns a snapshot's registries with their passwords. Each is that of the same login
// among known, or else its variable's value, or else the one that a snapshot on the engine has kept.
func withPasswords(from *snapshot.Source, known []config.Registry) ([]config.Registry, error) {
	registries := slices.Clone(from.Record.Config.Registries)
	for i, registry := range registries {
		if registry.Username == "" {
			continue
		}
		variable := cmp.Or(registry.PasswordEnv, from.Record.PasswordVariables[registry.Host])
		password := cmp.Or(passwordIn(known, registry), os.Getenv(variable), registry.Password)
		if password == "" {
			err := failure.Errorf(failure.ErrInvalid,
				"the snapshot %s holds no passwords, and the environment variable %s is empty or not set",
				from.Name, variable)
			return nil, failure.WithFix(err, "set it to the password of "+registry.Username+" at "+registry.Host)
		}
		registries[i].Password, registries[i].PasswordEnv = password, ""
	}
	return registries, nil
}

// passwordIn returns the password that some registries have for a login, or "".
func passwordIn(registries []config.Registry, login config.Registry) string {
	for _, registry := range registries {
		if registry.Host == login.Host && registry.Username == login.Username {
			return registry.Password
		}
	}
	return ""
}

// earlierProxies returns the URLs with logins that a saved cluster has had, and that it does not get now.
// An export must search for them too, because etcd keeps the pods that had them.
func earlierProxies(saved *state.Record, now state.Proxy) []string {
	all := sortedSet(append([]string{saved.Proxy.HTTP, saved.Proxy.HTTPS}, saved.EarlierProxies...))
	return slices.DeleteFunc(all, func(url string) bool {
		_, login := state.SplitLogin(url)
		return login == "" || url == now.HTTP || url == now.HTTPS
	})
}

// WarnOfMissingProxy names the proxy variables that the snapshot's cluster had, and that a clone does not get.
func (s Snapshot) WarnOfMissingProxy(now state.Proxy) {
	warn := func(variable, before, now string) {
		if before != "" && now == "" {
			s.Events.Warnf("%s is not set, as it was for the snapshot's cluster, so this one goes without that proxy",
				variable)
		}
	}
	warn("HTTP_PROXY", s.Record.Proxy.HTTP, now.HTTP)
	warn("HTTPS_PROXY", s.Record.Proxy.HTTPS, now.HTTPS)
}

// giveAccess puts the Access into those of a node's files that machine.Factory does not write.
func (p Placed) giveAccess(
	ctx context.Context, d distro.Distribution, n state.Container, saved snapshot.Container,
) error {
	if n.Role == state.ControlPlane && p.Next.Proxy != p.Record.Proxy {
		if err := d.ChangeProxy(ctx, n, p.Record.Proxy); err != nil {
			return err
		}
	}
	if saved.Containerd == "" {
		return nil
	}
	// Where the password is the same, the node may have been given a newer one by hand.
	changed := slices.DeleteFunc(p.Next.Logins(), func(login config.Registry) bool {
		return login.Password == passwordIn(p.Record.Logins(), login)
	})
	text := containerd.SetPasswords(saved.Containerd, changed)
	return n.WriteFiles(ctx, node.File{Path: containerd.ConfigFile, Mode: 0o644, Data: []byte(text)})
}
