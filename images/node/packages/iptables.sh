#!/bin/sh
# Stands in for the iptables commands in kube-proxy's image until the first of
# them runs. It then links them all to the flavour that the node uses, which is
# the one in which the kubelet made its hint chain.
flavour=legacy
if xtables-nft-multi iptables -t mangle -S KUBE-IPTABLES-HINT >/dev/null 2>&1; then
  flavour=nft
fi
for command in iptables ip6tables; do
  for suffix in "" -save -restore; do
    ln -sf "xtables-$flavour-multi" "/usr/sbin/$command$suffix"
  done
done
exec "xtables-$flavour-multi" "${0##*/}" "$@"
