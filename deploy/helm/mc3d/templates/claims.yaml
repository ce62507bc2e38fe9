{{- if not (or .Values.postgresql.secret .Values.sqlite.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "mc3d.metadata" (list . "-store") | nindent 2 }}
  annotations:
    {{- /* Keep the store on uninstall: people's labels cannot be recreated. */}}
    helm.sh/resource-policy: keep
spec:
  {{- include "mc3d.claimSpec" .Values.sqlite | nindent 2 }}
{{- end }}
{{- if and (eq (include "mc3d.cache" .) "claim") (not .Values.models.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "mc3d.metadata" (list . (include "mc3d.cacheSuffix" .)) | nindent 2 }}
spec:
  {{- include "mc3d.claimSpec" .Values.models | nindent 2 }}
{{- end }}
