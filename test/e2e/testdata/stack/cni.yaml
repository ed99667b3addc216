# A network plugin for one node.
apiVersion: v1
kind: Pod
metadata: {name: cni}
spec:
  hostNetwork: true
  tolerations: [{operator: Exists}]
  restartPolicy: Never
  containers:
  - name: cni
    image: "PROBE"
    args:
    - write
    - /cni/10-mine.conflist
    - '{"cniVersion": "0.3.1", "name": "mine", "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}'
    volumeMounts: [{name: cni, mountPath: /cni}]
  volumes: [{name: cni, hostPath: {path: /etc/cni/net.d}}]
---
apiVersion: v1
kind: Pod
metadata: {name: app}
spec:
  containers: [{name: app, image: "PROBE", args: [sleep]}]
