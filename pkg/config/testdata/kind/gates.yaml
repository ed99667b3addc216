# Feature gates and API groups, with plain and quoted keys, and patches of containerd's older table names.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
runtimeConfig:
  "admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies": "true"
  storagemigration.k8s.io/v1alpha1: "false"
featureGates:
  "MutatingAdmissionPolicy": true
  UserNamespacesSupport: false # A comment after a value.
containerdConfigPatches:
  - |-
    [plugins."io.containerd.grpc.v1.cri"]
      enable_cdi = true
      max_container_log_line_size = 4321
  - |
    [plugins."io.containerd.grpc.v1.cri".registry]
      config_path = "/etc/containerd/certs.d"
