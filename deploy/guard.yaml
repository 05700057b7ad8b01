# The guard alone, for a cluster that keeps its scheduler: see docs/guard.md. It binds no pod. Apply
# either this or berth.yaml, which has the guard too.
apiVersion: v1
kind: ServiceAccount
metadata: {name: berth-guard, namespace: kube-system}
---
# The guard. berth fills in its webhooks, and may change no other such object.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: berth-guard}
---
apiVersion: v1
kind: Service
metadata: {name: berth-guard, namespace: kube-system}
spec:
  selector: {app.kubernetes.io/name: berth}
  ports: [{name: https, port: 443, targetPort: https}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-guard}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [berth-guard]
    verbs: [get, patch]
  - {apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch]}
  # The rest is for the shadow's opinions, and for the callers of its port.
  - apiGroups: [""]
    resources: [namespaces, persistentvolumeclaims, persistentvolumes, replicationcontrollers, services]
    verbs: [list, watch]
  - {apiGroups: [apps], resources: [replicasets, statefulsets], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceslices]
    verbs: [list, watch]
  - {apiGroups: [scheduling.k8s.io], resources: [podgroups, workloads], verbs: [list, watch]}
  - {apiGroups: [scheduling.x-k8s.io], resources: [podgroups], verbs: [list, watch]}
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-guard}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-guard}
subjects: [{kind: ServiceAccount, name: berth-guard, namespace: kube-system}]
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: berth-guard, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berth-guard, namespace: kube-system}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [berth-guard], verbs: [get, update]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [extension-apiserver-authentication], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth-guard, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-guard}
subjects: [{kind: ServiceAccount, name: berth-guard, namespace: kube-system}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: berth-guard, namespace: kube-system}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: berth}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth}
    spec:
      serviceAccountName: berth-guard
      priorityClassName: system-cluster-critical
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: berth}
      containers:
        - name: berth
          # Build it from the Containerfile, and name your own registry here.
          image: registry.example/berth:0.2.0
          command: [berth, run, --shadow, --guard]
          env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
          ports: [{name: https, containerPort: 10259}]
          livenessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /livez}
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /readyz}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: berth-guard, namespace: kube-system}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: berth}
