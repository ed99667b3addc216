apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  rules:
  - host: shop.localhost
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: db}
spec:
  parentRefs: [{name: default, namespace: kjoin-gateway}]
  hostnames: [db.localhost]
  rules: [{backendRefs: [{name: db, port: 80}]}]
