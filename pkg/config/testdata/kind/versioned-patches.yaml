# Patches that name a version of kubeadm's API: one that is long gone, and a JSON patch.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
kubeadmConfigPatchesJSON6902:
- kind: ClusterConfiguration
  version: v1beta3
  group: kubeadm.k8s.io
  patch: |
    - path: /apiServer/certSANs/-
      op: add
      value: orchard.example.com
kubeadmConfigPatches:
- |
  kind: ClusterConfiguration
  apiVersion: kubeadm.k8s.io/v1beta2
  apiServer:
    extraArgs:
      event-ttl: 7m
