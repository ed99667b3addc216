# One StorageClass and its provisioner: a Go template.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: "{{.Class}}"
  annotations: {storageclass.kubernetes.io/is-default-class: "{{.Default}}"}
provisioner: "rancher.io/{{.Name}}"
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{.Name}}-config", namespace: local-path-storage}
data:
  config.json: '{{.Config}}'
  setup: 'mkdir -p -m 777 "$VOL_DIR"'
  teardown: 'rm -rf "$VOL_DIR"'
  helperPod.yaml: |
    kind: Pod
    apiVersion: v1
    metadata: {name: helper-pod}
    spec:
      priorityClassName: system-node-critical
      containers:
      - {name: helper-pod, image: "{{.HelperImage}}", imagePullPolicy: IfNotPresent}
      tolerations:
      - {operator: Exists}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{.Name}}-provisioner", namespace: local-path-storage}
spec:
  selector:
    matchLabels: {app: "{{.Name}}-provisioner"}
  template:
    metadata:
      labels: {app: "{{.Name}}-provisioner"}
    spec:
      serviceAccountName: local-path-provisioner-service-account
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
      - {key: node-role.kubernetes.io/control-plane, operator: Equal, effect: NoSchedule}
      containers:
      - name: local-path-provisioner
        image: "{{.Image}}"
        imagePullPolicy: IfNotPresent
        command:
        - local-path-provisioner
        - --debug
        - start
        - --helper-image
        - "{{.HelperImage}}"
        - --config
        - /etc/config/config.json
        {{- if not .Default}}
        - --provisioner-name=rancher.io/{{.Name}}
        - --configmap-name={{.Name}}-config
        {{- end}}
        env:
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace} } }
        - {name: CONFIG_MOUNT_PATH, value: /etc/config/}
        volumeMounts:
        - {name: config-volume, mountPath: /etc/config/}
      volumes:
      - name: config-volume
        configMap: {name: "{{.Name}}-config"}
