{{- if include "berth.guards" . }}
# berth fills in the webhooks. It may not create this object, so it cannot bring it back after
# `helm uninstall`. The name is fixed, so Helm refuses a second guard in the cluster.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: berth-guard
  labels: {{- include "berth.labels" . | nindent 4 }}
---
# berth registers a Service of this name in the namespace of its lease.
apiVersion: v1
kind: Service
metadata:
  name: berth-guard
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  selector:
    app.kubernetes.io/name: berth
    {{- include "berth.selector" . | nindent 4 }}
  ports: [{name: https, port: 443, targetPort: https}]
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {{- include "berth.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "berth.metadata" . | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "berth.name" . | quote }}]
    verbs: [get, update]
  {{- if eq .Values.mode "scheduler" }}
  # Scheduling must go on if somebody deletes the lease.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "berth.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "berth.name" . | quote }}}
subjects: {{- include "berth.subjects" . | nindent 2 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "berth.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "berth.selector" . | nindent 6 }}
{{- end }}
