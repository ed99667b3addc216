kind: Cluster
apiVersion: kjoin/v1alpha1
featureGates:
  ImageVolume: true
runtimeConfig:
  autoscaling/v1: "false"
networking:
  ipFamily: dual
  kubeProxyMode: nftables
  dnsSearch: [corp.test]
  mtu: 1400
sharedStorage: true
caCertificates: [company.pem]
registries:
- {host: "REGISTRY", ca: registry.pem, username: ci, passwordEnv: REGISTRY_PASSWORD}
hooks:
  preKubeadm: ['test ! -e /etc/kubernetes/kubelet.conf && echo pre >>/hooks']
  postKubeadm: ['test -e /etc/kubernetes/kubelet.conf && echo post >>/hooks']
  postSetup: ['echo setup >>/hooks']
kubeadmConfigPatches:
- |
  kind: ClusterConfiguration
  apiServer:
    extraArgs:
      service-node-port-range: 30000-30100
kubeadmConfigPatchesJSON6902:
- group: kubeadm.k8s.io
  version: v1beta3
  kind: ClusterConfiguration
  patch: '[{op: add, path: /apiServer/certSANs/-, value: api.corp.test}]'
containerdConfigPatches:
- |
  [plugins."io.containerd.grpc.v1.cri"]
    max_container_log_line_size = 12345
nodes:
- role: control-plane
- role: worker
  labels: {tier: web, node-role.kubernetes.io/worker: ""}
  taints: [{key: team, value: ml, effect: PreferNoSchedule}]
  resources: {cpus: 1500m, memory: 1Gi}
  extraMounts: [{hostPath: ./mounted, containerPath: /mounted, readOnly: true}]
  extraPortMappings: [{containerPort: 8080, listenAddress: 127.0.0.1}]
  hooks:
    postSetup: ['echo own >>/hooks']
