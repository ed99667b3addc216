# Dual stack with IPv6 first and a CNI of the user's. The head comes last.
nodes:
  - role: control-plane
  - role: worker
networking:
  disableDefaultCNI: true
  serviceSubnet: "fd12:3456:2::/112,10.121.0.0/16"
  podSubnet: "fd12:3456:1::/56,10.120.0.0/16"
  ipFamily: dual
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
