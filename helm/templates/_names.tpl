{{/* Short enough for the longest suffix, "-dashboard", within 63 characters. */}}
{{- define "sayso.name" -}}
{{- ternary .Release.Name (printf "%s-sayso" .Release.Name) (contains "sayso" .Release.Name) | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{- define "sayso.selector" -}}
app.kubernetes.io/name: sayso
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "sayso.labels" -}}
{{ include "sayso.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes root, and optionally a suffix for the name and more labels. */}}
{{- define "sayso.metadata" -}}
name: {{ list (include "sayso.name" .root) .suffix | compact | join "-" }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- merge (include "sayso.labels" .root | fromYaml) (.labels | default dict) | toYaml | nindent 2 }}
{{- end }}

{{/* This release's series. The Prometheus Operator names a job after its Service. */}}
{{- define "sayso.series" -}}
namespace="{{ .Release.Namespace }}", job="{{ include "sayso.name" . }}"
{{- end }}

{{/* By queue, its settings over the defaults. */}}
{{- define "sayso.workers" -}}
{{- range $queue := list "propose" "resolve" "execute" }}
{{ $queue }}: {{ mergeOverwrite (deepCopy $.Values.workers.defaults) (get $.Values.workers $queue | default dict) | toJson }}
{{- end }}
{{- end }}
