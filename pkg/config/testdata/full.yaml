# Every field, apart from those that read a file or the environment.
kind: Cluster
apiVersion: kjoin/v1alpha1
name: demo
kubernetesVersion: v1.32.3
featureGates:
  ImageVolume: true
runtimeConfig:
  api/alpha: "false"
networking:
  ipFamily: dual
  apiServerAddress: 127.0.0.1
  apiServerPort: 7443
  podSubnet: 10.10.0.0/16,fd00:10::/56
  serviceSubnet: 10.20.0.0/16,fd00:20::/112
  disableDefaultCNI: true
  kubeProxyMode: nftables
  dnsSearch: []
  network: lab
  subnet: 172.30.0.0/24
  mtu: 1400
nodes:
  - role: control-plane
    image: kindest/node:v1.32.3
    extraPortMappings:
      - containerPort: 53
        hostPort: 5353
        listenAddress: 127.0.0.1
        protocol: UDP
    kubeadmConfigPatches:
      - |
        kind: KubeletConfiguration
        maxPods: 50
  - role: worker
    labels:
      tier: web
    taints:
      - key: team
        value: ml
        effect: NoSchedule
    extraMounts:
      - hostPath: /srv/data
        containerPath: /data
        readOnly: true
        selinuxRelabel: true
        propagation: HostToContainer
    resources:
      cpus: 1.5
      memory: 2Gi
    gpus: all
    hooks:
      postKubeadm:
        - touch /joined
kubeadmConfigPatchesJSON6902:
  - group: kubeadm.k8s.io
    version: v1beta3
    kind: ClusterConfiguration
    patch: '[{"op": "add", "path": "/apiServer/certSANs/-", "value": "lab"}]'
containerdConfigPatches:
  - debug.level = "info"
containerdConfigPatchesJSON6902:
  - '[{"op": "remove", "path": "/debug"}]'
hooks:
  preKubeadm:
    - echo booted
  postSetup:
    - echo ready
registries:
  - host: registry.example.com:5000
    mirrors:
      - https://mirror.example.com
    username: ci
    password: example
    plainHTTP: true
simulatedNodes:
  - name: gpu
    count: 100
    cpus: "64"
    memory: 512Gi
    gpus: 8
    labels:
      zone: a
    taints:
      - key: gpu
        effect: NoSchedule
connect:
  - east
sharedStorage: true
localRegistry:
  port: 5001
  listenAddress: 127.0.0.1
addons:
  - gateway
images:
  - app:dev
manifests:
  - path: https://example.com/app.yaml
    name: app
    namespace: shop
    after:
      - db
charts:
  - name: db
    chart: postgres
    repo: https://charts.example.com
    version: 1.2.3
    namespace: shop
    values:
      - /etc/values.yaml
    after:
      - gateway
