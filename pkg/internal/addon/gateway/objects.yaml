apiVersion: v1
kind: Namespace
metadata: {name: kjoin-gateway}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: traefik, namespace: kjoin-gateway}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kjoin-gateway}
rules:
- {apiGroups: [""], resources: [configmaps, namespaces, nodes, secrets, services], verbs: [get, list, watch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
- {apiGroups: [networking.k8s.io], resources: [ingressclasses, ingresses], verbs: [get, list, watch]}
- {apiGroups: [networking.k8s.io], resources: [ingresses/status], verbs: [update]}
- {apiGroups: [gateway.networking.k8s.io], resources: ["*"], verbs: [get, list, watch]}
- {apiGroups: [gateway.networking.k8s.io], resources: ["*/status"], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kjoin-gateway}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kjoin-gateway}
subjects: [{kind: ServiceAccount, name: traefik, namespace: kjoin-gateway}]
---
apiVersion: v1
kind: Service
metadata: {name: traefik, namespace: kjoin-gateway}
spec:
  selector: {app.kubernetes.io/name: traefik}
  ports: [{name: http, port: 80}, {name: https, port: 443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: traefik, namespace: kjoin-gateway}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: traefik}}
  template:
    metadata: {labels: {app.kubernetes.io/name: traefik}}
    spec:
      serviceAccountName: traefik
      tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]}]
      # A Gateway's listener must have the port that Traefik listens on, and users write 80 and 443.
      securityContext: {sysctls: [{name: net.ipv4.ip_unprivileged_port_start, value: "0"}]}
      containers:
      - name: traefik
        image: IMAGE
        imagePullPolicy: IfNotPresent
        command:
        - /usr/local/bin/traefik
        - --entrypoints.web.address=:80
        - --entrypoints.web.asdefault=true
        - --entrypoints.websecure.address=:443
        - --entrypoints.websecure.asdefault=true
        - --entrypoints.traefik.address=:8082
        - --ping=true
        - --providers.kubernetesingress.ingressendpoint.hostname=localhost
        - --providers.kubernetesingress.allowexternalnameservices=true
        - --providers.kubernetesingress.allowemptyservices=true
        - --providers.kubernetesgateway.statusaddress.hostname=localhost
        # By default a change takes effect up to 2 s later.
        - --providers.providersthrottleduration=20ms
        - --global.checknewversion=false
        - --global.sendanonymoususage=false
        readinessProbe: {httpGet: {port: 8082, path: /ping}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 10}
        resources: {requests: {cpu: 20m, memory: 64Mi}}
        securityContext:
          runAsUser: 65532
          runAsNonRoot: true
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
          seccompProfile: {type: RuntimeDefault}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: traefik
  annotations: {ingressclass.kubernetes.io/is-default-class: "true"}
spec: {controller: traefik.io/ingress-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: traefik}
spec: {controllerName: traefik.io/gateway-controller}
---
# The Gateway API has no default class. Routes of any namespace can use this Gateway instead.
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: default, namespace: kjoin-gateway}
spec:
  gatewayClassName: traefik
  listeners: [{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}]
