# Each of these comes before what it needs.
apiVersion: shop.test/v1
kind: Shelf
metadata: {name: first}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
- name: guard.shop.test
  clientConfig: {service: {namespace: shop, name: guard}}
  rules: [{apiGroups: [none.test], apiVersions: [v1], operations: [CREATE], resources: [things]}]
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
---
apiVersion: v1
kind: Pod
metadata: {name: guard, labels: {app: guard}}
spec:
  containers:
  - {name: guard, image: "PROBE", args: [serve, "443"], readinessProbe: {tcpSocket: {port: 443}, initialDelaySeconds: 2, periodSeconds: 1}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      # It crashes until the chart, which comes later, answers.
      - name: web
        image: "PROBE"
        args: [fetch, "http://db", ;, serve, "8080"]
        readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      containers: [{name: worker, image: "ARCHIVED", args: [allocate, "8", ;, sleep]}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: worker}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
  maxReplicas: 2
  metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Mi}}}]
