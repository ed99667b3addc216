# shellcheck shell=bash
# Makes the guest's disks. Sourced, not run. Emulation is tens of times slower
# than the host, so the guest is handed everything unpacked and in place.

# make_disk FOLDER FILE SIZE makes a sparse file system of a folder's contents.
make_disk() {
  # No disk outlives a run, so none needs a journal.
  mkfs.ext4 -q -O ^has_journal -E lazy_itable_init=0 -d "$1" "$2" "$3" >/dev/null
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

# make_system FOLDER makes Debian 13 with Docker: a kernel, an initrd and a disk.
make_system() {
  local tree=$1/tree
  echo "building the guest"
  [[ -n $(apt_mirror) ]] || apt_refresh
  mmdebstrap --quiet --variant=apt \
    --include=linux-image-cloud-amd64,tiny-initramfs,systemd-sysv,dbus,udev,kmod,docker.io,docker-cli,iptables,iproute2,procps \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt=force-unsafe-io \
    trixie "$tree" "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(apt_mirror) trixie main"
  cp "$tree"/boot/vmlinuz-* "$1/kernel"
  # Left to itself, it would pick the modules for the host's root disk.
  chroot "$tree" mktirfs -o /boot/initrd -m no -M no --include-modules=virtio_pci,virtio_blk,ext4 "$(ls "$tree/lib/modules")"
  mv "$tree/boot/initrd" "$1/initrd"

  echo guest >"$tree/etc/hostname"
  echo "127.0.0.1 localhost guest" >"$tree/etc/hosts"
  echo "nameserver 127.0.0.1" >"$tree/etc/resolv.conf"
  mkdir -p "$tree"/{payload,var/lib/docker}
  printf '%s\n' "/dev/vdb /var/lib/docker ext4 noatime" "/dev/vdc /payload ext4 ro" >"$tree/etc/fstab"
  cat >"$tree/etc/systemd/system/guest.service" <<'UNIT'
[Unit]
Requires=multi-user.target
Wants=docker.service
After=docker.service local-fs.target

[Service]
ExecStart=/payload/guest
StandardOutput=tty
TTYPath=/dev/ttyS0
UNIT
  # Timers would take the processor from the test, and a login prompt its console.
  chroot "$tree" systemctl --quiet mask timers.target getty.target serial-getty@.service
  make_disk "$tree" "$1/disk" 4G
}

# make_store FOLDER IMAGE makes a disk for /var/lib/docker that holds an image of
# the host's engine as one layer. It writes the overlay2 store's files itself:
# `docker load` in the guest would take minutes to unpack and hash them.
make_store() {
  local ref=$2 tree=$1/tree container layer config id
  echo "copying $ref"
  # Docker checks the hash of an image's config, but not that of a stored layer.
  layer=$(docker image inspect --format '{{.Id}}' "$ref")
  local files=$tree/overlay2/layer index=$tree/image/overlay2 link=AAAAAAAAAAAAAAAAAAAAAAAAAA
  local record=$index/layerdb/sha256/${layer#sha256:}
  mkdir -p "$files/diff" "$tree/overlay2/l" "$record" "$index/imagedb/content/sha256"

  container=$(docker create --network none "$layer" true)
  local status=0
  docker export "$container" | tar -x --numeric-owner --xattrs --xattrs-include='*' -C "$files/diff" || status=$?
  docker rm --volumes "$container" >/dev/null
  ((status == 0))

  printf %s $link >"$files/link"
  ln -s ../layer/diff "$tree/overlay2/l/$link"
  printf %s layer >"$record/cache-id"
  printf %s "$layer" >"$record/diff"
  printf %s "$(du -sb "$files/diff" | cut -f 1)" >"$record/size"
  config=$(docker image inspect "$layer" --format \
    '{"os":"linux","architecture":"amd64","config":{{json .Config}},"rootfs":{"type":"layers","diff_ids":["{{.Id}}"]}}')
  id=$(printf %s "$config" | sha256sum | cut -d ' ' -f 1)
  printf %s "$config" >"$index/imagedb/content/sha256/$id"
  printf '{"Repositories":{"%s":{"%s":"sha256:%s"}}}' "${ref%:*}" "$ref" "$id" >"$index/repositories.json"
  make_disk "$tree" "$1/disk" 12G
}
