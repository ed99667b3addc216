#!/bin/busybox sh
# shellcheck shell=busybox
# Stands in for /pause, which takes no flag to wait. kubeadm's check before an upgrade runs it with -v.
if [ "${1:-}" = -v ]; then
  echo "pause, by catatonit"
  exit
fi
# shellcheck disable=SC3038 # Debian's busybox has this flag
exec -a /pause /bin/pause -P
