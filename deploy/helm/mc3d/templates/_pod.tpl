{{/* What the daemon's pod and the migration's have in common. */}}

{{- define "mc3d.pod" -}}
automountServiceAccountToken: false
{{- /* Service links would fill the environment with MC3D_PORT and the like. */}}
enableServiceLinks: false
securityContext: {{ toJson .Values.podSecurityContext }}
{{- range $key := list "serviceAccountName" "priorityClassName" "nodeSelector" }}
{{- with get $.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- $tolerations := .Values.tolerations }}
{{- if .Values.gpu.count }}
{{- $tolerations = append $tolerations (dict "key" .Values.gpu.resource "operator" "Exists" "effect" "NoSchedule") }}
{{- end }}
{{- with $tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- end }}

{{/* The container's shared fields. They end in the list `env`, for the caller to continue. */}}
{{- define "mc3d.container" -}}
{{- $repository := required "Set image.repository to where you pushed the image. See docs/kubernetes.md." .Values.image.repository -}}
image: {{ print $repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
env:
  {{- with .Values.postgresql.secret }}
  - name: MC3D_STORE
    valueFrom: {secretKeyRef: {name: {{ quote . }}, key: {{ quote $.Values.postgresql.urlKey }}}}
  {{- end }}
  {{- range .Values.extraEnv }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{/* The database's Secret is mounted whole, so that its URL can name a CA certificate in it. */}}
{{- define "mc3d.mounts" -}}
- {name: tmp, mountPath: /tmp}
{{- if .Values.postgresql.secret }}
- {name: postgresql, mountPath: /etc/mc3d-postgresql, readOnly: true}
{{- end }}
{{- end }}

{{- define "mc3d.volumes" -}}
- {name: tmp, emptyDir: {}}
{{- with .Values.postgresql.secret }}
- {name: postgresql, secret: {secretName: {{ quote . }}, defaultMode: 0440}}
{{- end }}
{{- end }}
