# Three control planes, images by tag and by digest, and mounts of each shape.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
- role: control-plane
  image: mirror.example.com/team/node:v1.33.1
  extraMounts:
  - containerPath: /etc/kubernetes/manifests/pruner.yaml
    hostPath: ./deploy/pruner.yaml
    readOnly: true
- role: control-plane
  image: mirror.example.com/team/node:v1.33.1
  extraMounts:
  - containerPath: /src
    hostPath: .
- role: control-plane
  image: mirror.example.com/team/node:v1.33.1
- role: worker
  image: kindest/node:v1.33.1@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  extraMounts:
  - containerPath: /harvest
    hostPath: /srv/harvest/
    propagation: None
    selinuxRelabel: false
    readOnly: true
  - containerPath: /run/scales
    hostPath: /run/scales-north
    propagation: HostToContainer
