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
      # Without a probe, it is Ready for the second that it runs.
      containers:
      - {name: web, image: "PROBE", args: [env, word, ;, spin, ;, read, /missing], envFrom: [{secretRef: {name: login}}]}
