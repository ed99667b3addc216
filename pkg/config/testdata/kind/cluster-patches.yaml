# Patches of the whole cluster: several documents in one, with metadata, and for etcd and both components.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
- role: control-plane
- role: worker
kubeadmConfigPatches:
- |
  kind: JoinConfiguration
  nodeRegistration:
    kubeletExtraArgs:
      image-gc-low-threshold: "40"
  ---
  kind: InitConfiguration
  nodeRegistration:
    kubeletExtraArgs:
      image-gc-low-threshold: "50"
  ---
  kind: ClusterConfiguration
  metadata:
    name: config
  etcd:
    local:
      extraArgs:
        listen-metrics-urls: http://0.0.0.0:12381
  controllerManager:
    extraArgs:
      bind-address: 0.0.0.0
- |-
  kind: KubeProxyConfiguration
  metricsBindAddress: 0.0.0.0:11249
- |
  kind: KubeletConfiguration
  apiVersion: kubelet.config.k8s.io/v1beta1
  evictionHard:
    memory.available: "3%"
