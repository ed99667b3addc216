# Labels that are empty, null or no strings, and labels and taints that patches set.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
- role: control-plane
  labels:
  kubeadmConfigPatches:
  - |-
    kind: InitConfiguration
    nodeRegistration:
      kubeletExtraArgs:
        node-labels: "gate=north"
- role: worker
  labels:
    cellar.node.kubernetes.io:
    chilled: true
    example.com/row: "7"
  kubeadmConfigPatches:
  - |
    kind: JoinConfiguration
    nodeRegistration:
      taints:
      - effect: NoSchedule
        key: example.com/cellar
- role: worker
  labels:
    crop: pears
  kubeadmConfigPatches:
  - |
    kind: JoinConfiguration
    nodeRegistration:
      kubeletExtraArgs:
        register-with-taints: "example.com/ripe=no:NoExecute"
