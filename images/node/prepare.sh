#!/bin/bash
# Runs once in a privileged container of a base image, with an empty volume at
# /scratch. It takes the base's own start-up out, unpacks the base's container
# images for all nodes to share, and prints what kjoin must know of the base.
set -euo pipefail
shopt -s nullglob

readonly share=/usr/share/kjoin
readonly root=/scratch/containerd
readonly snapshots=io.containerd.snapshotter.v1.overlayfs/snapshots
readonly blobs=io.containerd.content.v1.content/blobs/sha256
export CONTAINERD_NAMESPACE=k8s.io CONTAINERD_SNAPSHOTTER=overlayfs

check_base() {
  local program missing=()
  for program in kubeadm kubelet kubectl containerd ctr runc iptables ip tar /lib/systemd/systemd; do
    command -v "$program" >/dev/null || missing+=("$program")
  done
  if ((${#missing[@]})); then
    echo "it lacks ${missing[*]}" >&2
    exit 64
  fi
}

# Nothing starts in a node unless one of kjoin's units asks for it. Much of what
# would (udev, getty, binfmt, the vendor's sysctls) acts on the host's kernel.
strip_startup() {
  rm -rf /lib/systemd/system/*.target.wants /etc/systemd/system/*.wants /lib/systemd/system-generators/* \
    /etc/systemd/system/{kubelet,containerd}* /usr/lib/sysctl.d/* /etc/sysctl.d/* \
    /etc/default/kubelet /usr/local/bin/entrypoint /etc/cni/net.d/*
  : >/etc/machine-id
  mkdir -p /etc/kubernetes/manifests /etc/cni/net.d /etc/containerd /var/log/journal /root/.kube
  ln -sf /etc/kubernetes/admin.conf /root/.kube/config
}

# Docker copies /var into a volume for each node, so it should hold little.
shrink_var() {
  rm -rf /var/lib/containerd /var/lib/apt/lists/* /var/log/*.log /var/log/apt/*
  local folder
  for folder in /var/lib/dpkg /var/cache/debconf; do
    if [[ -d $folder && ! -L $folder ]]; then
      mv "$folder" "$share/"
      ln -s "$share/${folder##*/}" "$folder"
    fi
  done
}

start_containerd() {
  mkdir -p "$root"
  [[ ! -d /var/lib/containerd ]] || cp -a /var/lib/containerd/. "$root"
  printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n' >/scratch/config.toml
  containerd --config /scratch/config.toml --root "$root" >/scratch/containerd.log 2>&1 &
  containerd=$!
  until [[ -S /run/containerd/containerd.sock ]]; do
    kill -0 "$containerd" 2>/dev/null || { tail /scratch/containerd.log >&2 && exit 1; }
    sleep 0.1
  done
}

# image PATTERN prints the name of the base's image that matches.
image() {
  ctr images ls -q | grep -v @ | grep -E "$1" | sed -n 1p || true
}

digest() {
  local name target
  ctr images ls | while read -r name _ target _; do
    [[ $name != "$1" ]] || echo "$target"
  done
}

# folders prints each snapshot's key and folder, parents first.
folders() {
  local key mount
  ctr snapshots tree | grep -oE 'sha256:[0-9a-f]+' | while read -r key; do
    mount=$(ctr snapshots view --mounts -t /mnt look "$key")
    ctr snapshots rm look
    [[ $mount =~ $root/$snapshots/[0-9]+ ]]
    echo "$key ${BASH_REMATCH[0]}"
  done
}

# A whiteout cannot be stored in a Docker image, where it would be taken for
# Docker's own. containerd unpacks a missing snapshot when a pod first needs it.
drop_whiteouts() {
  local key folder
  while read -r key folder; do
    if [[ -n $(find "$folder/fs" -type c -print -quit) ]] ||
      tar -c --xattrs --xattrs-include='*' -C "$folder" fs | grep -ac 'overlay\.opaque=' >/dev/null; then
      drop_snapshot "$key"
    fi
  done <<<"$1"
}

drop_snapshot() {
  local key parent
  ctr snapshots ls | while read -r key parent _; do
    [[ $parent != "$1" ]] || drop_snapshot "$key"
  done
  ctr snapshots rm "$1" 2>/dev/null || true
}

unpack() {
  local archive name pause
  for archive in "$share"/archives/*.tar; do
    ctr images import --no-unpack "$archive" >/dev/null
  done
  rm -rf "$share/archives"

  pause=$(image '/pause:')
  {
    echo "version=$(kubeadm version -o short)"
    echo "pause=$pause"
    echo "provisioner=$(image 'local-path-provisioner')"
    echo "helper=$(image 'local-path-helper|debian-base')"
  } >"$share/facts"
  if [[ -z $pause || -z $(image kube-apiserver) ]]; then
    echo "it holds no Kubernetes images" >&2
    exit 64
  fi

  # Where overlayfs is not to be had, every node unpacks for itself.
  ctr snapshots unpack "$(digest "$pause")" >/dev/null 2>&1 || return 0
  # A pod in a user namespace remaps pause's files, which overlayfs refuses to
  # do for the files of another overlay. So each node gets a copy.
  private=("$root/$snapshots"/*)
  for name in $(ctr images ls -q | grep -v -e @ -e '^sha256:' -e kindnetd); do
    ctr snapshots unpack "$(digest "$name")" >/dev/null
  done
  drop_whiteouts "$(folders)"
}

# share_store moves the bulk out of containerd's folder and leaves links to it.
# What remains is the seed from which each node's folder starts.
share_store() {
  local path
  mkdir -p "$share/blobs" "$share/snapshots"
  for path in "$root/$blobs"/*; do
    mv "$path" "$share/blobs/"
    ln -s "$share/blobs/${path##*/}" "$path"
  done
  for path in "$root/$snapshots"/*; do
    [[ " ${private[*]} " != *" $path "* ]] || continue
    if [[ -z $(find "$path/fs" -type c -print -quit) ]]; then
      mv "$path" "$share/snapshots/"
      ln -s "$share/snapshots/${path##*/}" "$path"
    else
      rm -rf "$path"
    fi
  done
  # A node makes its own identity.
  rm -rf "$root/io.containerd.grpc.v1.introspection"
  tar -c -f "$share/seed.tar" -C "$root" .
}

check_base
mkdir -p "$share"
strip_startup
# A base that is itself a kjoin image has been through this.
if [[ ! -f $share/seed.tar ]]; then
  private=()
  start_containerd
  unpack
  # Pods get the node's resource limits, not containerd's low default ones.
  ctr oci spec | jq 'del(.process.rlimits)' >/etc/containerd/cri-base.json
  kill "$containerd"
  wait "$containerd" || true
  share_store
  shrink_var
fi
cat "$share/facts"
