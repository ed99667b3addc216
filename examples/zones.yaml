# Two zones. `kjoin stop node --selector topology.kubernetes.io/zone=b` loses one.
kind: Cluster
apiVersion: kjoin/v1alpha1
nodes:
- {role: control-plane}
- {role: worker, labels: {topology.kubernetes.io/zone: a}}
- {role: worker, labels: {topology.kubernetes.io/zone: b}}
