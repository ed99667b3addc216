# A kubelet may read its pods' ConfigMaps, but often asks before the API server
# has noticed the pod, is refused, and backs off for two seconds. These are on
# the way to working DNS, and hold no secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "kjoin:add-on-config", namespace: kube-system}
rules:
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [coredns, kjoin-coredns, kube-proxy, kube-root-ca.crt]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "kjoin:add-on-config", namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "kjoin:add-on-config"}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:nodes"}
