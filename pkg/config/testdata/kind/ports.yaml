# Port mappings, with and without their optional fields.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
    extraPortMappings:
      # The ingress controller.
      - hostPort: 8443
        containerPort: 443
        protocol: TCP
        listenAddress: "127.0.0.2"
  - role: worker
    extraPortMappings:
      - hostPort: 30500
        containerPort: 30500
      - hostPort: 5353
        containerPort: 30053
        protocol: UDP
