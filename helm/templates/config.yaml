{{- if .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sayso.metadata" (dict "root" .) | nindent 2 }}
data:
  sayso.toml: {{ quote .Values.config }}
{{- end }}
