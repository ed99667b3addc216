# What kwok does to simulated Nodes, their Leases and their pods.
#
# kwok's own Leases are off. After each restart, kwok would leave a Node alone until its earlier Lease had expired.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: renew-lease}
spec:
  resourceRef: {apiGroup: coordination.k8s.io/v1, kind: Lease}
  selector:
    matchExpressions:
    - {key: '.metadata.labels["kjoin.io/simulated"]', operator: Exists}
  # The controller manager allows 40 s, or from Kubernetes 1.32 50 s.
  delay:
    durationFrom:
      expressionFrom: '.spec.renewTime | .[:19] + "Z" | fromdate + 28 | todate'
  next:
    patches:
    - type: merge
      root: spec
      template: |
        renewTime: '{{ dateInZone "2006-01-02T15:04:05.000000Z" now "UTC" }}'
---
# kjoin creates each Node Ready. The controller manager marks it down if kwok was.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: recover-node}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
    - {key: '.status.conditions[] | select(.type == "Ready") | .status', operator: NotIn, values: ["True"]}
  next:
    statusTemplate: |
      conditions:
      {{ range NodeConditions }}
      - {type: {{ .type }}, status: '{{ .status }}', reason: {{ .reason }}, message: '', lastHeartbeatTime: '{{ Now }}', lastTransitionTime: '{{ Now }}'}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: start-pod}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Pending, Running]}
    - {key: '.status.conditions[] | select(.type == "Ready") | .status', operator: NotIn, values: ["True"]}
  next:
    statusTemplate: |
      {{ $running := printf "ready: true, started: true, state: {running: {startedAt: '%s'}}" Now }}
      {{ $ended := printf "ready: true, state: {terminated: {exitCode: 0, reason: Completed, finishedAt: '%s'}}" Now }}
      phase: Running
      startTime: '{{ or .status.startTime Now }}'
      {{ if not (or .status.podIP .spec.hostNetwork) }}
      {{ $address := first (PodIPsWith .spec.nodeName false .metadata.uid .metadata.name .metadata.namespace) }}
      podIP: '{{ $address }}'
      podIPs: [{ip: '{{ $address }}'}]
      {{ end }}
      conditions:
      {{ range list "PodScheduled" "Initialized" "ContainersReady" "Ready" }}
      - {type: {{ . }}, status: 'True', lastTransitionTime: '{{ Now }}'}
      {{ end }}
      {{ range .spec.readinessGates }}
      - {type: {{ Quote .conditionType }}, status: 'True', lastTransitionTime: '{{ Now }}'}
      {{ end }}
      containerStatuses:
      {{ range .spec.containers }}
      - {name: {{ Quote .name }}, image: {{ Quote .image }}, {{ $running }}}
      {{ end }}
      initContainerStatuses:
      {{ range .spec.initContainers }}
      - {name: {{ Quote .name }}, image: {{ Quote .image }}, {{ if .restartPolicy }}{{ $running }}{{ else }}{{ $ended }}{{ end }}}
      {{ end }}
---
# The storage provisioner waits for its helper pods, as a Job does for its own.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: end-pod}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Running]}
    - {key: '.metadata.namespace, .metadata.ownerReferences[]?.kind', operator: In, values: [local-path-storage, Job]}
  next:
    statusTemplate: |
      phase: Succeeded
      conditions:
      {{ range list "ContainersReady" "Ready" }}
      - {type: {{ . }}, status: 'False', reason: PodCompleted, lastTransitionTime: '{{ Now }}'}
      {{ end }}
      containerStatuses:
      {{ range .spec.containers }}
      - {name: {{ Quote .name }}, image: {{ Quote .image }}, ready: false, state: {terminated: {exitCode: 0, reason: Completed, finishedAt: '{{ Now }}'}}}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: remove-pod}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: Exists}
  next: {delete: true}
