{{- if eq .Values.mode "console" }}
apiVersion: v1
kind: Service
metadata: {{- include "berth.metadata" . | nindent 2 }}
spec:
  type: ClusterIP
  selector: {{- include "berth.selector" . | nindent 4 }}
  ports: [{name: http, port: 8780, targetPort: http}]
{{- end }}
