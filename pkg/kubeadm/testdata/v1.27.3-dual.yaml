apiServer:
  certSANs:
  - localhost
  - 127.0.0.1
  - demo-api
  extraArgs:
    feature-gates: AllAlpha=false,AllBeta=true
    runtime-config: api/alpha=false
  timeoutForControlPlane: 3m0s
apiVersion: kubeadm.k8s.io/v1beta3
clusterName: demo
controlPlaneEndpoint: demo-api:6443
controllerManager:
  extraArgs:
    enable-hostpath-provisioner: "true"
    feature-gates: AllAlpha=false,AllBeta=true
    kube-api-burst: "400"
    kube-api-qps: "200"
    tls-cert-file: /etc/kjoin/serving.pem
    tls-private-key-file: /etc/kjoin/serving.pem
  extraVolumes:
  - hostPath: /etc/kjoin/serving.pem
    mountPath: /etc/kjoin/serving.pem
    name: serving-certificate
    pathType: File
    readOnly: true
featureGates:
  EtcdLearnerMode: true
kind: ClusterConfiguration
kubernetesVersion: v1.27.3
networking:
  podSubnet: 10.244.0.0/16,fd00:10:244::/56
  serviceSubnet: 10.96.0.0/16,fd00:10:96::/112
scheduler:
  extraArgs:
    feature-gates: AllAlpha=false,AllBeta=true
    tls-cert-file: /etc/kjoin/serving.pem
    tls-private-key-file: /etc/kjoin/serving.pem
  extraVolumes:
  - hostPath: /etc/kjoin/serving.pem
    mountPath: /etc/kjoin/serving.pem
    name: serving-certificate
    pathType: File
    readOnly: true
---
apiVersion: kubeadm.k8s.io/v1beta3
bootstrapTokens:
- token: abcdef.0123456789abcdef
  ttl: 4m0s
kind: InitConfiguration
localAPIEndpoint:
  advertiseAddress: 172.30.0.2
  bindPort: 6443
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs:
    node-ip: 172.30.0.2,fd00:30::2
    node-labels: tier=web
    provider-id: kjoin://demo
    system-reserved: cpu=2500m,memory=6Gi
  taints:
  - effect: NoSchedule
    key: node-role.kubernetes.io/control-plane
  - effect: NoSchedule
    key: gpu
    value: "yes"
---
apiVersion: kubelet.config.k8s.io/v1beta1
cgroupDriver: systemd
cgroupRoot: /kubelet
evictionHard:
  imagefs.available: 0%
  nodefs.available: 0%
  nodefs.inodesFree: 0%
failSwapOn: false
featureGates:
  AllAlpha: false
  AllBeta: true
imageGCHighThresholdPercent: 100
kind: KubeletConfiguration
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
conntrack:
  maxPerCore: 0
featureGates:
  AllAlpha: false
  AllBeta: true
iptables:
  minSyncPeriod: 100ms
kind: KubeProxyConfiguration
mode: iptables
---
apiVersion: kubeadm.k8s.io/v1beta3
controlPlane:
  localAPIEndpoint:
    advertiseAddress: 172.30.0.2
    bindPort: 6443
discovery:
  bootstrapToken:
    apiServerEndpoint: 172.30.0.2:6443
    caCertHashes:
    - sha256:0000000000000000000000000000000000000000000000000000000000000000
    token: abcdef.0123456789abcdef
  timeout: 3m0s
kind: JoinConfiguration
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs:
    node-ip: 172.30.0.2,fd00:30::2
    node-labels: tier=web
    provider-id: kjoin://demo
    system-reserved: cpu=2500m,memory=6Gi
  taints:
  - effect: NoSchedule
    key: node-role.kubernetes.io/control-plane
  - effect: NoSchedule
    key: gpu
    value: "yes"
---
apiVersion: kubeadm.k8s.io/v1beta3
discovery:
  bootstrapToken:
    apiServerEndpoint: 172.30.0.2:6443
    caCertHashes:
    - sha256:0000000000000000000000000000000000000000000000000000000000000000
    token: abcdef.0123456789abcdef
  timeout: 3m0s
kind: JoinConfiguration
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs:
    node-ip: 172.30.0.2,fd00:30::2
    node-labels: tier=web
    provider-id: kjoin://demo
    system-reserved: cpu=2500m,memory=6Gi
  taints:
  - effect: NoSchedule
    key: gpu
    value: "yes"
