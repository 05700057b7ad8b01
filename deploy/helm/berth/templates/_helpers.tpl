{{/* The name of the release's objects in its namespace. It is also a valid name for a Service. */}}
{{- define "berth.name" -}}
{{- $release := replace "." "-" .Release.Name -}}
{{- hasPrefix "berth" $release | ternary $release (print "berth-" $release) -}}
{{- end }}

{{/* The name of its objects elsewhere. Releases in two namespaces may have the same name. */}}
{{- define "berth.clusterName" -}}
berth:{{ .Release.Namespace }}:{{ .Release.Name }}
{{- end }}

{{/* Empty if the release does not run the guard. */}}
{{- define "berth.guards" -}}
{{- if or (eq .Values.mode "scheduler") (and (eq .Values.mode "shadow") .Values.shadow.guard) }}true{{ end -}}
{{- end }}

{{/* A Deployment's selector cannot change, so it does not depend on the mode. */}}
{{- define "berth.selector" -}}
app.kubernetes.io/part-of: berth
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{/*
Only the guard's pods have the name berth. The guard lets such pods pass unchecked, and the Service of
deploy/berth.yaml or deploy/guard.yaml sends its requests to them.
*/}}
{{- define "berth.labels" -}}
{{ include "berth.selector" . }}
app.kubernetes.io/name: {{ if include "berth.guards" . }}berth{{ else }}berth-{{ .Values.mode }}{{ end }}
app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
{{- end }}

{{- define "berth.metadata" -}}
name: {{ include "berth.name" . | quote }}
namespace: {{ quote .Release.Namespace }}
labels: {{- include "berth.labels" . | nindent 2 }}
{{- end }}

{{- define "berth.subjects" -}}
- kind: ServiceAccount
  name: {{ include "berth.name" . | quote }}
  namespace: {{ quote .Release.Namespace }}
{{- end }}

{{/* The KubeSchedulerConfiguration. The pod uses its service account, and has no kubeconfig. */}}
{{- define "berth.config" -}}
{{- $config := deepCopy (.Values.config | default dict) -}}
{{- $_ := set $config "apiVersion" "kubescheduler.config.k8s.io/v1" -}}
{{- $_ = set $config "kind" "KubeSchedulerConfiguration" -}}
{{- $_ = unset ($config.clientConnection | default dict) "kubeconfig" -}}
{{- if eq .Values.mode "scheduler" -}}
  {{- $_ = set $config "profiles" ($config.profiles | default (list (dict "schedulerName" "berth"))) -}}
  {{- range $config.profiles -}}
    {{- if eq (.schedulerName | default "default-scheduler" | toString) "default-scheduler" -}}
      {{- fail "config.profiles: give each profile a schedulerName other than default-scheduler. A second scheduler must not take the pods of the first." -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- toYaml $config -}}
{{- end }}
