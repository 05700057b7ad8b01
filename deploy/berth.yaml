# berth as a second scheduler, for pods with `schedulerName: berth`. Its guard keeps the two
# schedulers from giving the same room away twice: see docs/guard.md.
apiVersion: v1
kind: ServiceAccount
metadata: {name: berth, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-as-kube-scheduler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects: [{kind: ServiceAccount, name: berth, namespace: kube-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-as-volume-scheduler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
subjects: [{kind: ServiceAccount, name: berth, namespace: kube-system}]
---
# What system:kube-scheduler has for devices depends on the release and its feature gates.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-devices}
rules:
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceslices]
    verbs: [list, watch]
  # It creates and deletes only the claims of pods' extended resources.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/binding, resourceclaims/status]
    verbs: [patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-devices}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-devices}
subjects: [{kind: ServiceAccount, name: berth, namespace: kube-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-groups}
rules:
  - {apiGroups: [scheduling.k8s.io], resources: [podgroups, workloads], verbs: [list, watch]}
  - {apiGroups: [scheduling.x-k8s.io], resources: [podgroups], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io, scheduling.x-k8s.io], resources: [podgroups/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-groups}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-groups}
subjects: [{kind: ServiceAccount, name: berth, namespace: kube-system}]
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-guard}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-guard}
subjects: [{kind: ServiceAccount, name: berth, namespace: kube-system}]
---
# For the authorities of the client certificates that the secure port accepts.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth-authentication-reader, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: [{kind: ServiceAccount, name: berth, namespace: kube-system}]
---
# system:kube-scheduler may create any lease, but renew only its own.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berth-lease, namespace: kube-system}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [berth], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth-lease, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-lease}
subjects: [{kind: ServiceAccount, name: berth, namespace: kube-system}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: berth, namespace: kube-system}
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection: {resourceNamespace: kube-system, resourceName: berth}
    profiles:
      - schedulerName: berth
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: berth, namespace: kube-system}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: berth}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth}
    spec:
      serviceAccountName: berth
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
          command: [berth, run, --config=/etc/berth/config.yaml, --guard]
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
          volumeMounts: [{name: config, mountPath: /etc/berth, readOnly: true}]
      volumes:
        - name: config
          configMap: {name: berth}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: berth, namespace: kube-system}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: berth}
