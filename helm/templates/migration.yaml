{{- define "sayso.hook" -}}
helm.sh/hook: pre-install,pre-upgrade
helm.sh/hook-weight: {{ quote . }}
helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{- if .Values.migration.enabled }}
{{- $migration := .Values.migration }}
{{- $own := dict "app.kubernetes.io/component" "migrate" }}
{{- $metadata := include "sayso.metadata" (dict "root" . "suffix" "migrate" "labels" $own) }}
{{- $secret := ternary .Values.database.secret $migration.secret (empty $migration.secret.name) }}
{{- $args := ternary (list "migrate") (list "migrate" "--role" $migration.grantTo) (empty $migration.grantTo) }}
{{- if .Values.config }}
{{- /* Hooks run before the release's own ConfigMap exists or is upgraded, so the Job has a copy. */}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $metadata | nindent 2 }}
  annotations:
    {{- include "sayso.hook" -1 | nindent 4 }}
data:
  sayso.toml: {{ quote .Values.config }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- $metadata | nindent 2 }}
  annotations:
    {{- include "sayso.hook" 0 | nindent 4 }}
spec:
  backoffLimit: 2
  activeDeadlineSeconds: {{ int $migration.deadlineSeconds }}
  template:
    metadata:
      labels: {{ merge (include "sayso.labels" . | fromYaml) $own .Values.podLabels | toJson }}
      annotations: {{ merge (dict) $migration.podAnnotations .Values.podAnnotations | toJson }}
    spec:
      restartPolicy: Never
      {{- include "sayso.pod" (dict "root" . "args" $args "resources" $migration.resources "databaseSecret" $secret "configMap" (print (include "sayso.name" .) "-migrate")) | nindent 6 }}
{{- end }}
