#!/bin/bash
# Prints what the container named "observed" finds, in the sections of node.sh.
# It looks from the node, so that the container's image needs no programs.
export LC_ALL=C

section() { printf '\n### %s %s\n' "$@"; }

pid=$(crictl inspect "$(crictl ps --quiet --name '^observed$')" | jq -er .info.pid) || exit
readonly proc=/proc/$pid

inside() { nsenter --target "$pid" --net "$@"; }

section set resolv.conf
cat "$proc/root/etc/resolv.conf"

section set variable
tr '\0' '\n' <"$proc/environ"

section table limit
sed -E '1d; s/  +/\t/; s/  +/ /g' "$proc/limits"

section table process
grep -E '^(Umask|Cap|NoNewPrivs|Seccomp:)' "$proc/status"
printf 'oom_score_adj\t%s\n' "$(<"$proc/oom_score_adj")"

section table mount
findmnt --task "$pid" -rno TARGET,FSTYPE,VFS-OPTIONS | sed 's/ /\t/'

section set root
ls -A "$proc/root"

section table sysctl
inside sysctl -a -r '^net\.(core\.somaxconn|ipv[46]\.(ip_|ping_|tcp_keep|conf\.(all|eth0)\.))' | sed 's/ = /\t/'

section table network
printf 'mtu\t%s\n' "$(inside ip -json link show eth0 | jq '.[0].mtu')"
printf 'routes\t%s\n' "$(inside ip -json route | jq -r 'map(.dst) | join(" ")')"
