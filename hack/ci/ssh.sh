# shellcheck shell=bash
# What hack/ci/swarm needs to reach its engines over SSH. Sourced, not run.
# Nothing here reads or changes the SSH settings of this machine.

readonly ssh_prefix=/opt/kjoin-openssh ssh_user=kjoin

# configure_ssh DIR makes the keys and the settings, and DIR/bin/ssh, a client that uses them.
configure_ssh() {
  local dir=$1 key
  # Debian's package would start a server on this machine's own network.
  [[ -x $ssh_prefix/bin/sshd ]] || conda_install $ssh_prefix openssh
  mkdir -p "$dir/bin" /var/empty
  for key in host user; do $ssh_prefix/bin/ssh-keygen -q -t ed25519 -N '' -f "$dir/$key"; done
  echo "* $(<"$dir/host.pub")" >"$dir/known_hosts"
  printf '%s\n' "$ssh_user:x:0:0::$dir:/bin/sh" "sshd:x:65534:65534::/var/empty:/bin/false" >"$dir/passwd"
  # The limits on logins and sessions stay at their defaults, as on users' machines.
  printf '%s\n' "HostKey $dir/host" "AuthorizedKeysFile $dir/user.pub" "AuthenticationMethods publickey" "SetEnv PATH=$(dirname "$(command -v docker)")" >"$dir/sshd_config"
  printf '%s\n' "IdentityFile $dir/user" "UserKnownHostsFile $dir/known_hosts" "BatchMode yes" >"$dir/ssh_config"
  printf '#!/bin/sh\nexec %s -F %s "$@"\n' $ssh_prefix/bin/ssh "$dir/ssh_config" >"$dir/bin/ssh"
  chmod +x "$dir/bin/ssh"
}

# start_sshd DIR NAME NETNS starts a server in a network namespace, with a user database of its own.
start_sshd() {
  # shellcheck disable=SC2016 # the inner shell expands them
  nsenter --net="$3" unshare --mount --propagation slave sh -c 'mount --bind "$0" /etc/passwd && exec "$@"' "$1/passwd" \
    $ssh_prefix/bin/sshd -f "$1/sshd_config" -o "PidFile $1/$2.pid" -E "$1/$2.log"
}

# stop_sshds DIR checks each command line, because another process may have taken over an ID.
stop_sshds() {
  local file
  for file in "$1"/*.pid; do
    [[ ! -s $file ]] || ! grep -qsF "$1/" "/proc/$(<"$file")/cmdline" || kill "$(<"$file")"
  done
}
