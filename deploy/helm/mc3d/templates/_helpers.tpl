{{/* The name of the release's objects. It always contains "mc3d": the Service's name is Prometheus's job label, which the rules match. */}}
{{- define "mc3d.name" -}}
{{- $short := .Release.Name | replace "." "-" | trunc 48 | trimAll "-" -}}
{{- if not (regexMatch "^[a-z]" $short) }}mc3d-{{ $short }}
{{- else if contains "mc3d" $short }}{{ $short }}
{{- else }}{{ $short }}-mc3d
{{- end }}
{{- end }}

{{- define "mc3d.instance" -}}
app.kubernetes.io/name: mc3d
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "mc3d.selector" -}}
{{ include "mc3d.instance" . }}
app.kubernetes.io/component: daemon
{{- end }}

{{/* An object's name, namespace and labels. Takes the root, a suffix for the name, and optionally more labels. */}}
{{- define "mc3d.metadata" -}}
{{- $root := first . -}}
name: {{ include "mc3d.name" $root }}{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "mc3d.instance" $root | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
  {{- range $more := slice . 2 }}
  {{- range $name, $value := $more }}
  {{ $name }}: {{ $value | quote }}
  {{- end }}
  {{- end }}
{{- end }}

{{- define "mc3d.scheme" }}{{ if .Values.tls.secret }}https{{ else }}http{{ end }}{{ end }}

{{- define "mc3d.tokensSecret" }}{{ .Values.tokensSecret | default (print (include "mc3d.name" .) "-tokens") }}{{ end }}

{{/* The name of the first token that has a role, if any does. Takes the root and the role. */}}
{{- define "mc3d.tokenFor" -}}
{{- $first := "" }}
{{- range $name, $roles := (first .).Values.tokens }}
{{- if and (not $first) $roles (has (last $) $roles) }}{{ $first = $name }}{{ end }}
{{- end }}
{{- $first }}
{{- end }}

{{- define "mc3d.runsModels" }}{{ range .Values.settings.experts }}{{ if .model }}yes{{ end }}{{ end }}{{ end }}

{{/* What holds the model cache: claim, perPod or emptyDir. A ReadWriteOnce volume cannot follow replicas to other nodes. */}}
{{- define "mc3d.cache" -}}
{{- $models := .Values.models }}
{{- if $models.existingClaim }}claim
{{- else if not (and $models.persistent (include "mc3d.runsModels" .)) }}emptyDir
{{- else if and (gt (int .Values.replicas) 1) (eq $models.accessMode "ReadWriteOnce") }}perPod
{{- else }}claim
{{- end }}
{{- end }}

{{/* The end of the cache claim's name. A claim's mode and class are immutable, so changing either makes a new cache. */}}
{{- define "mc3d.cacheSuffix" }}-models-{{ print .Values.models.accessMode .Values.models.storageClass | sha256sum | trunc 6 }}{{ end }}

{{/* A volume claim's spec. Takes .Values.sqlite or .Values.models. */}}
{{- define "mc3d.claimSpec" -}}
accessModes: [{{ .accessMode | default "ReadWriteOnce" }}]
resources: {requests: {storage: {{ .size }}}}
{{- with .storageClass }}
storageClassName: {{ . | quote }}
{{- end }}
{{- end }}

{{- define "mc3d.resources" -}}
{{- $resources := deepCopy (.Values.resources | default dict) }}
{{- with .Values.gpu.count }}{{ $_ := merge $resources (dict "limits" (dict $.Values.gpu.resource .)) }}{{ end }}
{{- toYaml $resources }}
{{- end }}

{{/* The update strategy. An old pod runs until the new one is ready, so the new one must never need its volume, lock or GPU. */}}
{{- define "mc3d.strategy" -}}
{{- $limits := (include "mc3d.resources" . | fromYaml).limits | default dict }}
{{- $holdsDevice := and (keys $limits | join " " | contains "/") (not .Values.gpu.spare) }}
{{- $holdsCache := and (eq (include "mc3d.cache" .) "claim") (eq .Values.models.accessMode "ReadWriteOnce") }}
{{- if or (not .Values.postgresql.secret) $holdsCache (and $holdsDevice (le (int .Values.replicas) 1)) -}}
type: Recreate
{{- else -}}
type: RollingUpdate
rollingUpdate: {{ if $holdsDevice }}{maxSurge: 0, maxUnavailable: 1}{{ else }}{maxSurge: 1, maxUnavailable: 0}{{ end }}
{{- end }}
{{- end }}

{{/* The daemon's settings file. Its paths are relative, since the secrets are projected beside it. */}}
{{- define "mc3d.settings" -}}
{{- $settings := deepCopy .Values.settings }}
{{- $_ := set $settings "listen" "0.0.0.0:8750" }}
{{- if not .Values.postgresql.secret }}{{ $_ = set $settings "store" "sqlite:////var/lib/mc3d/mc3d.db" }}{{ end }}
{{- $tokens := list }}
{{- range $name, $roles := .Values.tokens }}
{{- if $roles }}{{ $tokens = append $tokens (dict "name" $name "roles" $roles "file" (print "tokens/" $name)) }}{{ end }}
{{- end }}
{{- $_ = set $settings "tokens" $tokens }}
{{- if .Values.tls.secret }}{{ $_ = set $settings "tls" (dict "certificate" "tls.crt" "key" "tls.key") }}{{ end }}
{{- if .Values.encryption.secret }}
{{- $keys := list }}
{{- range .Values.encryption.keys }}{{ $keys = append $keys (dict "file" (print "text-keys/" .)) }}{{ end }}
{{- $_ = set $settings "text" (merge (dict "keys" $keys) ($settings.text | default dict)) }}
{{- end }}
{{- toYaml $settings }}
{{- end }}

{{/* The egress rules of both the daemon and the migration. DNS is open to any address, since the resolver may be a pod or the node. */}}
{{- define "mc3d.egress" -}}
- ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- range concat (ternary .Values.networkPolicy.database list (ne .Values.postgresql.secret "")) .Values.networkPolicy.extraEgress }}
- {{ toJson . }}
{{- end }}
{{- end }}
