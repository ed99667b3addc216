apiServer:
  certSANs:
  - localhost
  - ::1
  extraArgs:
  - name: runtime-config
    value: ""
  - name: feature-gates
    value: KubeletInUserNamespace=true
apiVersion: kubeadm.k8s.io/v1beta4
clusterName: demo
controlPlaneEndpoint: demo-api:6443
controllerManager:
  extraArgs:
  - name: feature-gates
    value: KubeletInUserNamespace=true
  - name: enable-hostpath-provisioner
    value: "true"
  - name: bind-address
    value: '::'
  - name: kube-api-qps
    value: "200"
  - name: kube-api-burst
    value: "400"
  - name: allocate-node-cidrs
    value: "false"
  - name: tls-cert-file
    value: /etc/kjoin/serving.pem
  - name: tls-private-key-file
    value: /etc/kjoin/serving.pem
  extraVolumes:
  - hostPath: /etc/kjoin/serving.pem
    mountPath: /etc/kjoin/serving.pem
    name: serving-certificate
    pathType: File
    readOnly: true
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
networking:
  podSubnet: fd00:10:244::/56
  serviceSubnet: fd00:10:96::/112
scheduler:
  extraArgs:
  - name: feature-gates
    value: KubeletInUserNamespace=true
  - name: bind-address
    value: ::1
  - name: tls-cert-file
    value: /etc/kjoin/serving.pem
  - name: tls-private-key-file
    value: /etc/kjoin/serving.pem
  extraVolumes:
  - hostPath: /etc/kjoin/serving.pem
    mountPath: /etc/kjoin/serving.pem
    name: serving-certificate
    pathType: File
    readOnly: true
---
apiVersion: kubeadm.k8s.io/v1beta4
bootstrapTokens:
- token: abcdef.0123456789abcdef
kind: InitConfiguration
localAPIEndpoint:
  advertiseAddress: fd00:30::2
  bindPort: 6443
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs:
  - name: node-ip
    value: fd00:30::2
  - name: provider-id
    value: kjoin://demo
  - name: node-labels
    value: ""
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
apiVersion: kubeadm.k8s.io/v1beta4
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
  - name: node-ip
    value: fd00:30::2
  - name: provider-id
    value: kjoin://demo
  - name: node-labels
    value: ""
---
apiVersion: kubeadm.k8s.io/v1beta4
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
  - name: node-ip
    value: fd00:30::2
  - name: provider-id
    value: kjoin://demo
  - name: node-labels
    value: ""
