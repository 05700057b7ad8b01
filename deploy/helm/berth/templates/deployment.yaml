{{- $name := include "berth.name" . }}
{{- $guards := include "berth.guards" . }}
{{- $isConsole := eq .Values.mode "console" }}
{{- $repository := required "Set image.repository. No public registry has berth's image: build it from the Containerfile and push it to your own registry (docs/install.md, \"The container image\")." .Values.image.repository }}
{{- $annotations := dict "checksum/config" (include "berth.config" . | sha256sum) }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "berth.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas | default (empty $guards | ternary 1 2) }}
  selector:
    matchLabels: {{- include "berth.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "berth.labels" . | nindent 8 }}
      annotations: {{- merge $annotations (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ quote $name }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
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
            matchLabels: {{- include "berth.selector" . | nindent 14 }}
      containers:
        - name: berth
          image: {{ print $repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ quote .Values.image.pullPolicy }}
          command:
            - /usr/bin/berth
            {{- if $isConsole }}
            - console
            - --listen=:8780
            - --token-file=/etc/berth-console/token
            {{- $service := print $name "." .Release.Namespace }}
            {{- range concat (list $name $service (print $service ".svc")) (.Values.console.hosts | default list) }}
            - {{ print "--allow-host=" . | quote }}
            {{- end }}
            {{- else }}
            - run
            {{- end }}
            - --config=/etc/berth/config.yaml
            {{- if eq .Values.mode "shadow" }}
            - --shadow
            {{- end }}
            {{- if $guards }}
            - --guard
            - --leader-elect=true
            - {{ print "--leader-elect-resource-namespace=" .Release.Namespace | quote }}
            - {{ print "--leader-elect-resource-name=" $name | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- if $guards }}
          env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
          {{- end }}
          {{- if $isConsole }}
          ports: [{name: http, containerPort: 8780}]
          readinessProbe:
            httpGet: {port: http, path: /}
          {{- else }}
          ports: [{name: https, containerPort: 10259}]
          livenessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /livez}
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /readyz}
          {{- end }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/berth, readOnly: true}
            {{- if $isConsole }}
            - {name: token, mountPath: /etc/berth-console, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ quote $name }}
        {{- if $isConsole }}
        - name: token
          secret:
            secretName: {{ required "Set console.tokenSecret to the name of a Secret with the key token. To make one: openssl rand -hex 16 | kubectl -n NAMESPACE create secret generic berth-console --from-file=token=/dev/stdin" .Values.console.tokenSecret | quote }}
            items: [{key: token, path: token}]
        {{- end }}
