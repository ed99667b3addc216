apiServer:
  certSANs:
  - localhost
  - 127.0.0.1
  extraArgs:
  - name: runtime-config
    value: ""
apiVersion: kubeadm.k8s.io/v1beta4
clusterName: demo
controlPlaneEndpoint: demo-api:6443
controllerManager:
  extraArgs:
  - name: enable-hostpath-provisioner
    value: "true"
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
  podSubnet: 10.244.0.0/16
  serviceSubnet: 10.96.0.0/16
scheduler:
  extraArgs:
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
  advertiseAddress: 172.30.0.2
  bindPort: 6443
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs:
  - name: node-ip
    value: 172.30.0.2
  - name: provider-id
    value: kjoin://demo
  - name: node-labels
    value: ""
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
apiVersion: kubeadm.k8s.io/v1beta4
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
  - name: node-ip
    value: 172.30.0.2
  - name: provider-id
    value: kjoin://demo
  - name: node-labels
    value: ""
---
apiVersion: kubeadm.k8s.io/v1beta4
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
  - name: node-ip
    value: 172.30.0.2
  - name: provider-id
    value: kjoin://demo
  - name: node-labels
    value: ""
