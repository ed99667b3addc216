#!/bin/bash
# Prints what a script or a DaemonSet finds in a node. A line "### FORMAT NAME" begins each section.
shopt -s nullglob
export LC_ALL=C

section() { printf '\n### %s %s\n' "$@"; }

list() { find "$@" -printf '%p\t%y %m %u:%g\n'; }

section table file
list /etc/kubernetes /etc/cni/net.d /opt/cni/bin /etc/containerd
list /var/lib/kubelet -maxdepth 2 ! -path '*/pods/*' ! -name 'kubelet-client-[2f]*'
list /kind /run/containerd /var/lib/containerd -maxdepth 1
list /var/log/{,pods,containers,journal} -maxdepth 0
list -L /etc/{machine-id,os-release,crictl.yaml,default/kubelet,systemd/system/kubelet.service.d/10-kubeadm.conf} /var/run/nri /run/xtables.lock \
  /lib/modules /dev/{kmsg,fuse,net/tun} /sys/class/dmi/id/product_{name,uuid} /sys/fs/bpf /sys/kernel/{debug,btf} \
  /run/{systemd/private,log/journal} /var/lib/etcd -maxdepth 0

section table mount
for path in / /sys /var /run /tmp /dev /dev/shm /lib/modules /sys/fs/{bpf,cgroup,fuse/connections} \
  /sys/kernel/{debug,tracing,config} /dev/hugepages; do
  printf '%s\t%s\n' "$path" "$(findmnt -rno FSTYPE,PROPAGATION,VFS-OPTIONS "$path" | tail -n 1)"
done

section table sysctl
sysctl -a -r '^net\.(ipv[46]\.(ip_|conf\.(all|default|eth0)\.)|bridge)' | sed 's/ = /\t/'

section table unit
systemctl list-units --type service --state active,failed --plain --no-legend | while read -r name _ state _; do
  printf '%s\t%s\n' "$name" "$state"
done
for unit in kubelet containerd; do printf '%s\t%s\n' "$unit enabled" "$(systemctl is-enabled $unit)"; done

section set listener
ss -Hltnp | sed -E 's/^(\S+\s+){3}(\S+).*\(\("([^"]+)".*/\3 \2/; t; d' | sed -E 's/^(containerd .*):[0-9]+$/\1/'

section set kubelet/flag
tr '\0' '\n' <"/proc/$(pgrep -ox kubelet)/cmdline"

section toml containerd
containerd config dump

section yaml cni
cat /etc/cni/net.d/*

section set resolv.conf
grep -v '^#' /etc/resolv.conf

section set variable
env | grep -Ev '^(_|PWD|SHLVL|LC_ALL)='

section table script
printf 'version\t%s\n' "$(cat /kind/version)"
printf 'documents of kubeadm.conf\t%s\n' "$(sed -n 's/^kind: //p' /kind/kubeadm.conf | sort | xargs)"
printf 'journal of the kubelet\t%s\n' "$(journalctl -q -u kubelet -n 1 | wc -l)"
if [[ -f /etc/kubernetes/admin.conf ]]; then
  printf 'check-expiration\t%s\n' "$(kubeadm certs check-expiration | grep -Eo '^\S+ .* UTC|MISSING' | cut -d ' ' -f 1 | xargs)"
  printf 'kubeconfig user\t%s\n' "$(kubeadm kubeconfig user --client-name user --config /kind/kubeadm.conf |
    sed -n 's/.*client-key-data: //p' | base64 -d | head -n 1)"
fi

for file in /etc/kubernetes/pki/{,etcd/}*.crt /var/lib/kubelet/pki/kubelet{.crt,-client-current.pem}; do
  section certificate "certificate$file"
  sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p' "$file"
done
section table key
for file in /etc/kubernetes/pki/{,etcd/}*.key; do printf '%s\t%s\n' "$file" "$(head -n 1 "$file")"; done
for file in /etc/kubernetes/*.conf; do
  section kubeconfig "kubeconfig$file"
  grep -v client-key-data "$file"
done
