apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {word: swordfish}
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
      - name: web
        image: "PROBE"
        args: [env, word, ;, read, /missing]
        envFrom: [{secretRef: {name: login}}]
        readinessProbe: {tcpSocket: {port: 8080}}
