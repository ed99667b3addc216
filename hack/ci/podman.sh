# shellcheck shell=bash
# shellcheck disable=SC2154 # extra-engine sets run and data
# What hack/ci/extra-engine needs for rootful Podman. Sourced, not run.

readonly podman_prefix=/opt/kjoin-podman

# install_podman takes Podman from conda-forge, and the DNS server that this lacks from Debian 13.
install_podman() {
  local work
  [[ -x $podman_prefix/bin/podman ]] || conda_install $podman_prefix podman=5.8.2
  [[ ! -x $podman_prefix/lib/podman/aardvark-dns ]] || return 0
  work=$(mktemp -d)
  apt_download trixie "$work" aardvark-dns
  dpkg -x "$work"/*.deb "$work/files"
  install "$work/files/usr/lib/podman/aardvark-dns" "$podman_prefix/lib/podman/"
  rm -rf "$work"
}

# configure_podman keeps all of its state in the engine's folders.
configure_podman() {
  export CONTAINERS_CONF=$run/containers.conf HOME=$run/home PATH=$run/bin:$podman_prefix/bin:$PATH
  # Podman keeps its DNS server's settings in /run/containers whatever it is told, so it gets a folder of its own there.
  mkdir -p "$run/bin" "$run/containers" /run/containers
  cat >"$run/bin/podman" <<END
#!/bin/sh
exec unshare --mount --propagation slave sh -c 'mount --bind $run/containers /run/containers && exec $podman_prefix/bin/podman "\$@"' podman "\$@"
END
  chmod +x "$run/bin/podman"
  install -D -m 644 "$podman_prefix/etc/containers/policy.json" "$HOME/.config/containers/policy.json"
  cat >"$CONTAINERS_CONF" <<END
[containers]
# Podman's own defaults may exceed the limits of this process.
default_ulimits = []
seccomp_profile = "$podman_prefix/share/containers/seccomp.json"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
helper_binaries_dir = ["$podman_prefix/lib/podman", "$podman_prefix/libexec/podman"]
tmp_dir = "$run/libpod"
[network]
network_backend = "netavark"
firewall_driver = "iptables"
network_config_dir = "$data/networks"
END
  # Podman takes its MTU from the default route. This one leads nowhere.
  nsenter --net="$netns" ip link show nowhere >/dev/null 2>&1 || nsenter --net="$netns" ip link add nowhere up type bridge
  nsenter --net="$netns" ip route replace default dev nowhere
}
