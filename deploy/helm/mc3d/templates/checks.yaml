{{- /* Refuse values that are each valid, but do not work together. */}}
{{- $several := gt (int .Values.replicas) 1 }}
{{- if and $several (not .Values.postgresql.secret) }}
{{- fail "SQLite takes exactly one replica. Set postgresql.secret, or replicas=1." }}
{{- end }}
{{- if and $several .Values.models.existingClaim (eq .Values.models.accessMode "ReadWriteOnce") }}
{{- fail "Replicas cannot share a ReadWriteOnce models.existingClaim. If the claim has another access mode, set models.accessMode to it." }}
{{- end }}
{{- if and (eq .Values.models.accessMode "ReadOnlyMany") (not (and .Values.models.existingClaim .Values.models.offline)) }}
{{- fail "Nothing can be downloaded into a ReadOnlyMany cache. Set models.existingClaim and models.offline." }}
{{- end }}
{{- if and .Values.models.offline (include "mc3d.runsModels" .) (not .Values.extraVolumes) (ne (include "mc3d.cache" .) "claim") }}
{{- fail "With models.offline each new pod would find its cache empty. Set models.existingClaim." }}
{{- end }}
{{- if not (.Values.tokens | default dict | values | compact) }}
{{- fail "mc3d needs tokens to serve other pods. Leave at least one in `tokens`." }}
{{- end }}
{{- range $key, $instead := dict "listen" "service.port" "store" "postgresql.secret or sqlite" "tokens" "tokens" "tls" "tls.secret" }}
{{- if hasKey $.Values.settings $key }}
{{- fail (printf "The chart sets settings.%s. Remove it, and use the value %s." $key $instead) }}
{{- end }}
{{- end }}
{{- if hasKey (.Values.settings.text | default dict) "keys" }}
{{- fail "The chart sets settings.text.keys. Remove it, and use the value encryption.secret." }}
{{- end }}
