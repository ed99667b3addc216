# shellcheck shell=bash
# shellcheck disable=SC2154 # run sets image and kjoin
# Makes the guest's disks. Sourced, not run. Emulation is tens of times slower
# than the host, so the guest is handed everything unpacked and in place.

# make_disk FOLDER FILE SIZE [OWNER] makes a sparse file system of a folder's contents.
make_disk() {
  # No disk outlives a run, so none needs a journal.
  mkfs.ext4 -q -O ^has_journal -E "lazy_itable_init=0,root_owner=${4:-0:0}" -d "$1" "$2" "$3" >/dev/null
}

# cached FOLDER MAKER ARG... runs `MAKER FOLDER ARG...` unless it is there. A folder is
# named KIND-KEY; it gets that name once whole, and replaces the others of its kind.
cached() {
  local folder=$1
  [[ ! -d $folder ]] || return 0
  rm -rf --one-file-system "${folder%-*}"-*
  mkdir "$folder.new"
  "$2" "$folder.new" "${@:3}"
  rm -rf --one-file-system "$folder.new/tree"
  mv "$folder.new" "$folder"
}

# debian VARIANT FOLDER OPTION... puts Debian 13 in a folder.
debian() {
  [[ -n $(apt_mirror) ]] || apt_refresh
  mmdebstrap --quiet "--variant=$1" "${@:3}" trixie "$2" \
    "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(apt_mirror) trixie main"
}

# make_qemu FOLDER unpacks Debian 13's QEMU, and writes FOLDER/qemu to run it. Under Debian 12's,
# the guest's kernel can panic with "Oops: int3" as it patches its own code at boot.
make_qemu() {
  debian extract "$1/files" --include=qemu-system-x86
  cat >"$1/qemu" <<'END'
#!/bin/sh
usr=$(dirname "$0")/files/usr
libraries=$usr/lib/x86_64-linux-gnu
export QEMU_MODULE_DIR="$libraries/qemu"
exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" "$usr/bin/qemu-system-x86_64" -L "$usr/share/qemu" -L "$usr/share/seabios" "$@"
END
  chmod +x "$1/qemu"
}

# make_system FOLDER makes Debian 13 with Docker, Podman and a user without root: a kernel, an initrd and a disk.
make_system() {
  local tree=$1/tree
  echo "building the guest"
  debian apt "$tree" \
    --include=linux-image-cloud-amd64,tiny-initramfs,systemd-sysv,dbus,udev,kmod,apparmor,iptables,nftables,iproute2,procps \
    --include=docker.io,docker-cli,podman,crun,aardvark-dns,catatonit \
    --include=dbus-user-session,libpam-systemd,uidmap,rootlesskit,slirp4netns,passt \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt=force-unsafe-io
  cp "$tree"/boot/vmlinuz-* "$1/kernel"
  # Left to itself, it would pick the modules for the host's root disk.
  chroot "$tree" mktirfs -o /boot/initrd -m no -M no --include-modules=virtio_pci,virtio_blk,ext4 "$(ls "$tree/lib/modules")"
  mv "$tree/boot/initrd" "$1/initrd"

  cp -r hack/cgroupv2/etc "$tree"
  echo guest >"$tree/etc/hostname"
  echo "127.0.0.1 localhost guest" >"$tree/etc/hosts"
  echo "nameserver 127.0.0.1" >"$tree/etc/resolv.conf"
  mkdir "$tree/payload"
  echo "/dev/vdc /payload ext4 ro" >"$tree/etc/fstab"
  # The user's subordinate IDs start at 100000.
  chroot "$tree" useradd --create-home --uid 1000 user
  # The script guest starts one engine, once its disk is mounted.
  chroot "$tree" systemctl --quiet disable docker.{service,socket} containerd.service podman{.service,.socket,-restart.service}
  # Timers would take the processor from the test, and a login prompt its console.
  chroot "$tree" systemctl --quiet mask timers.target getty.target serial-getty@.service
  # The guest compiles every profile at each boot, and those of desktop programs attach to nothing here.
  find "$tree/etc/apparmor.d" -maxdepth 1 -type f -regextype egrep \
    ! -regex '.*/(curl|runc|crun|busybox|rootlesskit|slirp4netns|unix-chkpwd|.*pas(st|ta))' -delete
  make_disk "$tree" "$1/disk" 4G
}

# make_images FOLDER ENGINE makes the disk of an engine's data, which holds $image of the host's engine.
# An engine on the host writes it, since a `docker load` in the guest would take minutes.
make_images() (
  local tree=$1/tree engine=$2 extra=hack/ci/extra-engine name=cgroupv2 store=overlay2 data
  echo "copying $image for $engine"
  [[ $engine != *podman ]] || store=podman
  $extra remove $name
  trap '$extra remove $name' EXIT
  $extra start $name $store
  docker save "$image" | $extra exec $name docker load --quiet >/dev/null
  if [[ $engine == docker ]]; then
    # Docker has several parts, so it gets a full store and the registry's image. The other engines fill their stores.
    export DOCKER_HOST KUBECONFIG=$1/kubeconfig
    DOCKER_HOST=$($extra host $name)
    "$kjoin" create cluster --name fill --image "$image" --registry --wait 0 --quiet
    "$kjoin" delete cluster --name fill --quiet
  fi
  $extra stop $name
  data=$($extra data $name)
  mkdir "$tree"
  case $engine in
  docker) cp -a "$data"/docker/{image,overlay2,volumes} "$tree" ;;
  *docker) cp -a "$data"/docker/{image,overlay2} "$tree" ;;
  *podman) cp -a "$data"/podman/overlay{,-images,-layers} "$tree" ;;
  esac
  local owner=0:0
  if [[ $engine == rootless-* ]]; then
    give_to_user "$tree"
    owner=1000:1000
  fi
  make_disk "$tree" "$1/disk" 16G $owner
)

# give_to_user FOLDER gives its files the owners that they have outside the user namespace of the guest's user.
give_to_user() {
  find "$1" -printf '%U %G %m %y %p\0' | perl -0 -MPOSIX=lchown -ne '
    chomp;
    my ($user, $group, $mode, $type, $path) = split / /, $_, 5;
    # A file with several names may have been changed already.
    next if $user == 1000 || $user >= 100000;
    lchown((map { $_ ? 99999 + $_ : 1000 } $user, $group), $path) or die "$path: $!";
    chmod oct $mode, $path if $type ne "l";'
}
