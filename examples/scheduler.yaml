# One real node for a scheduler, and simulated ones for its pods.
kind: Cluster
apiVersion: kjoin/v1alpha1
simulatedNodes:
- {name: cpu, count: 200, cpus: 16, memory: 64Gi}
- {name: gpu, count: 50, gpus: 8}
