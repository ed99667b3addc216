# app:dev is any image of yours that serves HTTP on port 8080.
kind: Cluster
apiVersion: kjoin/v1alpha1
addons: [gateway]
images: [app:dev]
manifests: [deploy.yaml]
