# An IPv6 cluster without kube-proxy, whose API is published on every IPv4 address.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
networking:
  apiServerAddress: 0.0.0.0
  kubeProxyMode: none
  ipFamily: ipv6
  disableDefaultCNI: true
