{{- $monitoring := .Values.monitoring }}
{{- if $monitoring.serviceMonitor.enabled }}
{{- /* The server reports the whole fleet, so workers are not scraped. */}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "sayso.metadata" (dict "root" . "labels" $monitoring.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "sayso.selector" . | nindent 6 }}
  endpoints:
    - {port: http, path: /metrics, interval: {{ $monitoring.serviceMonitor.interval }}}
{{- end }}

{{- if $monitoring.rules.enabled }}
{{- $file := .Files.Get "files/alerts.yaml" | replace `job="sayso"` (include "sayso.series" .) | fromYaml }}
{{- $alerts := dict }}
{{- range (first $file.groups).rules }}
{{- $_ := set $alerts .alert . }}
{{- end }}
{{- range uniq $monitoring.rules.without }}
{{- if not (hasKey $alerts .) }}
{{- fail (printf "There is no alert %s. Choose from %s." . (keys $alerts | sortAlpha | join ", ")) }}
{{- end }}
{{- $_ := unset $alerts . }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "sayso.metadata" (dict "root" . "labels" $monitoring.rules.labels) | nindent 2 }}
spec:
  groups:
    - name: sayso
      rules:
        {{- range $alerts }}
        {{- list . | toYaml | nindent 8 }}
        {{- end }}
{{- end }}

{{- if $monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sayso.metadata" (dict "root" . "suffix" "dashboard" "labels" $monitoring.dashboard.labels) | nindent 2 }}
data:
  sayso.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
