apiServer:
  certSANs:
  - localhost
  - 127.0.0.1
  extraArgs:
    runtime-config: ""
apiVersion: kubeadm.k8s.io/v1beta3
clusterName: demo
controlPlaneEndpoint: demo-api:6443
controllerManager:
  extraArgs:
    allocate-node-cidrs: "false"
    enable-hostpath-provisioner: "true"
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
  podSubnet: 10.244.0.0/16
  serviceSubnet: 10.96.0.0/16
scheduler:
  extraArgs:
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
  advertiseAddress: 172.30.0.2
  bindPort: 6443
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs:
    node-ip: 172.30.0.2
    node-labels: ""
    provider-id: kjoin://demo
---
apiVersion: kubelet.config.k8s.io/v1beta1
cgroupDriver: systemd
cgroupRoot: /kubelet
evictionHard:
  imagefs.available: 0%
  nodefs.available: 0%
  nodefs.inodesFree: 0%
failSwapOn: false
imageGCHighThresholdPercent: 100
kind: KubeletConfiguration
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
conntrack:
  maxPerCore: 0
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
kind: JoinConfiguration
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs:
    node-ip: 172.30.0.2
    node-labels: ""
    provider-id: kjoin://demo
---
apiVersion: kubeadm.k8s.io/v1beta3
discovery:
  bootstrapToken:
    apiServerEndpoint: 172.30.0.2:6443
    caCertHashes:
    - sha256:0000000000000000000000000000000000000000000000000000000000000000
    token: abcdef.0123456789abcdef
kind: JoinConfiguration
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs:
    node-ip: 172.30.0.2
    node-labels: ""
    provider-id: kjoin://demo
