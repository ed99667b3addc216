# No nodes, quoted values, and an API on an address and a port of the user's choice.
---
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
name: orchard
networking:
    apiServerAddress: "192.0.2.10"
    apiServerPort: 16443
    serviceSubnet: "10.120.0.0/20"
    podSubnet: 172.28.0.0/15
