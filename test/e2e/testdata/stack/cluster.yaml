kind: Cluster
apiVersion: kjoin/v1alpha1
nodes: [{role: control-plane}, {role: worker}]
addons: [metrics, gateway]
images: ["PROBE", worker.tar]
manifests:
- {path: deploy/, namespace: shop}
- SERVER/settings.yaml
- {path: overlay, after: [db]}
charts:
- {name: db, chart: ./db, namespace: shop, values: ["values, mine.yaml"]}
- {name: indexed, chart: db, repo: "SERVER", version: 0.1.0}
- {name: pushed, chart: "REGISTRY/db", version: 0.1.0}
