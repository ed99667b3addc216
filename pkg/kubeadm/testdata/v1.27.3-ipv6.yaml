apiServer:
  certSANs:
  - localhost
  - ::1
  extraArgs:
    feature-gates: KubeletInUserNamespace=true
    runtime-config: ""
apiVersion: kubeadm.k8s.io/v1beta3
clusterName: demo
controlPlaneEndpoint: demo-api:6443
controllerManager:
  extraArgs:
    allocate-node-cidrs: "false"
    bind-address: '::'
    enable-hostpath-provisioner: "true"
    feature-gates: KubeletInUserNamespace=true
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
  podSubnet: fd00:10:244::/56
  serviceSubnet: fd00:10:96::/112
scheduler:
  extraArgs:
    bind-address: ::1
    feature-gates: KubeletInUserNamespace=true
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
kind: InitConfiguration
localAPIEndpoint:
  advertiseAddress: fd00:30::2
  bindPort: 6443
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs:
    node-ip: fd00:30::2
    node-labels: ""
    provider-id: kjoin://demo
---
address: '::'
apiVersion: kubelet.config.k8s.io/v1beta1
cgroupDriver: systemd
cgroupRoot: /kubelet
evictionHard:
  imagefs.available: 0%
  nodefs.available: 0%
  nodefs.inodesFree: 0%
failSwapOn: false
featureGates:
  KubeletInUserNamespace: true
healthzBindAddress: '::'
imageGCHighThresholdPercent: 100
kind: KubeletConfiguration
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
conntrack:
  maxPerCore: 0
  tcpCloseWaitTimeout: 0s
  tcpEstablishedTimeout: 0s
featureGates:
  KubeletInUserNamespace: true
iptables:
  minSyncPeriod: 100ms
kind: KubeProxyConfiguration
mode: iptables
---
apiVersion: kubeadm.k8s.io/v1beta3
controlPlane:
  localAPIEndpoint:
    advertiseAddress: fd00:30::2
    bindPort: 6443
discovery:
  bootstrapToken:
    apiServerEndpoint: '[fd00:30::2]:6443'
    caCertHashes:
    - sha256:0000000000000000000000000000000000000000000000000000000000000000
    token: abcdef.0123456789abcdef
kind: JoinConfiguration
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs:
    node-ip: fd00:30::2
    node-labels: ""
    provider-id: kjoin://demo
---
apiVersion: kubeadm.k8s.io/v1beta3
discovery:
  bootstrapToken:
    apiServerEndpoint: '[fd00:30::2]:6443'
    caCertHashes:
    - sha256:0000000000000000000000000000000000000000000000000000000000000000
    token: abcdef.0123456789abcdef
kind: JoinConfiguration
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs:
    node-ip: fd00:30::2
    node-labels: ""
    provider-id: kjoin://demo
