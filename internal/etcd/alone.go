package etcd

import (
	"context"
	"fmt"

	"github.com/kjoin/kjoin/internal/engine"
)

// standAlone runs etcd once with --force-new-cluster. Its arguments are a health
// check. It is one script, which outlives kjoin, because a manifest that kept the
// flag would drop every later member at each restart.
const standAlone = `
manifest=/etc/kubernetes/manifests/etcd.yaml
original=$(<$manifest)
# The kubelet ignores a hidden file, and must not see half of one.
install() { (umask 077 && cat >"${manifest%/*}/.etcd") && mv "${manifest%/*}/.etcd" $manifest; }
forced() { pgrep -a -x etcd | grep -q force-new-cluster; }
healthy() { "$@" 2>/dev/null | grep -q '"health":"true"'; }
trap 'install <<<"$original"' EXIT

sed 's/^\( *\)- etcd$/&\n\1- --force-new-cluster/' <<<"$original" | install
until forced && healthy "$@"; do ((SECONDS < 60)) || exit 1; sleep 0.3; done
install <<<"$original"
trap - EXIT
while forced || ! healthy "$@"; do ((SECONDS < 120)) || exit 1; sleep 0.3; done
`

// StandAlone makes this member the only one, with the data that it has. It is
// the way out when the others, and so the quorum, are gone for good.
func (c Client) StandAlone(ctx context.Context) error {
	args := append([]string{"bash", "-c", standAlone, "stand-alone"}, c.curl("/health")...)
	if err := c.Engine.Exec(ctx, c.Container, engine.Command{Args: args}); err != nil {
		return fmt.Errorf("restart etcd as a single member: %w", err)
	}
	return nil
}
