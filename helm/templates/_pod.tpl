{{/*
The spec that every pod shares. Takes root, args, resources, databaseSecret and configMap.
It ends inside the container, so that the caller can add to that.
*/}}
{{- define "sayso.pod" -}}
{{- $values := .root.Values -}}
{{- if eq (empty $values.config) (empty $values.app) }}
{{- fail "Set either config (--set-file config=sayso.toml) or app (module:attribute), and not both." }}
{{- end -}}
automountServiceAccountToken: false
{{- /* A Service named sayso would otherwise put SAYSO_PORT and more among the settings. */}}
enableServiceLinks: false
terminationGracePeriodSeconds: {{ $values.terminationGracePeriodSeconds }}
securityContext: {{ toJson $values.podSecurityContext }}
{{- range $key := list "serviceAccountName" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with get $values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
volumes:
  - {name: tmp, emptyDir: {sizeLimit: 256Mi}}
  {{- if $values.config }}
  - {name: config, configMap: {name: {{ .configMap }}}}
  {{- end }}
  {{- range $values.volumes }}
  - {{ toJson . }}
  {{- end }}
containers:
  - name: sayso
    {{- with $values.image }}
    {{- $repository := required "Set image.repository to where you pushed the image." .repository }}
    {{- $version := ternary (print "@" .digest) (print ":" (.tag | default $.root.Chart.AppVersion)) (not (empty .digest)) }}
    image: {{ print $repository $version | quote }}
    imagePullPolicy: {{ .pullPolicy }}
    {{- end }}
    command: [sayso]
    args: {{ toJson .args }}
    securityContext: {{ toJson $values.securityContext }}
    resources: {{ toJson .resources }}
    env:
      - name: SAYSO_APP
        value: {{ $values.app | default "/etc/sayso/sayso.toml" | quote }}
      - name: SAYSO_DATABASE_URL
        valueFrom: {secretKeyRef: {{ toJson .databaseSecret }}}
      - name: SAYSO_REDIS_URL
        valueFrom: {secretKeyRef: {{ toJson $values.redis.secret }}}
      {{- with include "sayso.publicUrl" .root }}
      - name: SAYSO_PUBLIC_URL
        value: {{ quote . }}
      {{- end }}
      {{- range $values.env }}
      - {{ toJson . }}
      {{- end }}
    {{- with $values.envFrom }}
    envFrom: {{ toJson . }}
    {{- end }}
    volumeMounts:
      - {name: tmp, mountPath: /tmp}
      {{- if $values.config }}
      - {name: config, mountPath: /etc/sayso, readOnly: true}
      {{- end }}
      {{- range $values.volumeMounts }}
      - {{ toJson . }}
      {{- end }}
{{- end }}

{{- define "sayso.publicUrl" -}}
{{- if .Values.publicUrl -}}
{{ .Values.publicUrl }}
{{- else if .Values.ingress.enabled -}}
{{ ternary "http" "https" (empty .Values.ingress.tlsSecret) }}://{{ .Values.ingress.host }}
{{- end -}}
{{- end }}
