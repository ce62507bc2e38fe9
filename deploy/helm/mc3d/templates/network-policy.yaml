{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "mc3d.metadata" (list . "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "mc3d.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* Without peers, leave the rule out: an empty `from` would admit everyone. */}}
  {{- with concat $policy.clients (ternary $policy.prometheus list .Values.monitoring.serviceMonitor) }}
  ingress:
    - from: {{ toJson . }}
      ports: [{port: 8750}]
  {{- end }}
  egress:
    {{- include "mc3d.egress" . | nindent 4 }}
    {{- if and (include "mc3d.runsModels" .) (not .Values.models.offline) }}
    {{- range $policy.hub }}
    - {{ toJson . }}
    {{- end }}
    {{- end }}
{{- end }}
