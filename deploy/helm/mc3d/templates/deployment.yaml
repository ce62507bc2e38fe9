{{- $name := include "mc3d.name" . }}
{{- $cache := include "mc3d.cache" . }}
{{- $scheme := include "mc3d.scheme" . }}
{{- $models := .Values.models }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "mc3d.metadata" (list . "") | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    {{- include "mc3d.strategy" . | nindent 4 }}
  progressDeadlineSeconds: {{ add $models.loadSeconds 600 }}
  selector:
    matchLabels:
      {{- include "mc3d.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "mc3d.selector" . | fromYaml) .Values.podLabels | toJson }}
      {{- /* A reload would reach only one replica, so new settings replace the pods. */}}
      annotations: {{ merge (dict "checksum/settings" (include "mc3d.settings" . | sha256sum)) .Values.podAnnotations | toJson }}
    spec:
      {{- include "mc3d.pod" . | nindent 6 }}
      {{- range $key := list "runtimeClassName" "affinity" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      terminationGracePeriodSeconds: {{ add .Values.terminationSeconds 5 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "mc3d.selector" . | nindent 14 }}
      containers:
        - name: mc3d
          args: [serve]
          {{- include "mc3d.container" . | nindent 10 }}
            {{- with $models.hubSecret }}
            - name: HF_TOKEN
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: {{ quote $models.hubTokenKey }}}}
            {{- end }}
            {{- if $models.offline }}
            - {name: HF_HUB_OFFLINE, value: "1"}
            {{- end }}
            {{- /* For `kubectl exec ... mc3d status`. */}}
            - {name: MC3D_URL, value: "{{ $scheme }}://localhost:8750"}
            {{- with include "mc3d.tokenFor" (list . "admin") }}
            - {name: MC3D_TOKEN_FILE, value: /etc/mc3d/tokens/{{ . }}}
            {{- end }}
          ports:
            - {name: api, containerPort: 8750}
          startupProbe:
            httpGet: {path: /-/ready, port: api, scheme: {{ upper $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: {{ div (add $models.loadSeconds 4) 5 }}
          readinessProbe:
            httpGet: {path: /-/ready, port: api, scheme: {{ upper $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
          {{- /* Allow a minute of failures, since a restart loads the models again. */}}
          livenessProbe:
            httpGet: {path: /-/healthy, port: api, scheme: {{ upper $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          {{- /* SIGTERM closes the port, so the Service must stop sending first. */}}
          lifecycle:
            preStop: {sleep: {seconds: 5}}
          resources:
            {{- include "mc3d.resources" . | nindent 12 }}
          volumeMounts:
            {{- include "mc3d.mounts" . | nindent 12 }}
            - {name: settings, mountPath: /etc/mc3d, readOnly: true}
            - {name: models, mountPath: /var/cache/mc3d}
            - {name: store, mountPath: /var/lib/mc3d}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        {{- include "mc3d.volumes" . | nindent 8 }}
        - name: settings
          projected:
            defaultMode: 0440
            sources:
              - configMap: {name: {{ $name }}}
              - secret:
                  name: {{ include "mc3d.tokensSecret" . | quote }}
                  items:
                    {{- range $token, $roles := .Values.tokens }}
                    {{- if $roles }}
                    - {key: {{ quote $token }}, path: tokens/{{ $token }}}
                    {{- end }}
                    {{- end }}
              {{- with .Values.tls.secret }}
              - secret: {name: {{ quote . }}}
              {{- end }}
              {{- with .Values.encryption.secret }}
              - secret:
                  name: {{ quote . }}
                  items:
                    {{- range $.Values.encryption.keys }}
                    - {key: {{ quote . }}, path: text-keys/{{ . }}}
                    {{- end }}
              {{- end }}
        - name: models
          {{- if eq $cache "claim" }}
          persistentVolumeClaim:
            claimName: {{ $models.existingClaim | default (print $name (include "mc3d.cacheSuffix" .)) | quote }}
            readOnly: {{ eq $models.accessMode "ReadOnlyMany" }}
          {{- else if eq $cache "perPod" }}
          ephemeral:
            volumeClaimTemplate:
              spec:
                {{- include "mc3d.claimSpec" $models | nindent 16 }}
          {{- else }}
          emptyDir: {sizeLimit: {{ $models.size }}}
          {{- end }}
        - name: store
          {{- if .Values.postgresql.secret }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim:
            claimName: {{ .Values.sqlite.existingClaim | default (print $name "-store") | quote }}
          {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
