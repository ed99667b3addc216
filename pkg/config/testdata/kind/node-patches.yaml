# Several patches of one document on a control plane, with flags as maps, a volume and a gate of their own.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
featureGates:
  WatchList: true
nodes:
- role: control-plane
  kubeadmConfigPatches:
  - |
    kind: ClusterConfiguration
    apiServer:
        extraVolumes:
          - name: rules
            mountPath: /etc/rules
            hostPath: /opt/rules
            pathType: DirectoryOrCreate
            readOnly: true
        extraArgs:
          "audit-policy-file": /etc/rules/audit.yaml
          request-timeout: 90s # A comment inside a patch.
          oidc-issuer-url: https://login.example.com:8443/realm
  - |
    kind: ClusterConfiguration
    scheduler:
      extraArgs:
        vmodule: "queue=3,binder=4"
    apiServer:
      extraArgs:
        runtime-config: "batch/v1=true"
        feature-gates: "WatchList=false"
  - |
    kind: InitConfiguration
    nodeRegistration:
      kubeletExtraArgs:
        v: "3"
- role: worker
  kubeadmConfigPatches:
  - |
    kind: JoinConfiguration
    nodeRegistration:
      kubeletExtraArgs:
        v: "4"
