{{ include "sayso.deployment" (dict "root" . "component" "server" "args" (list "serve") "resources" .Values.server.resources "replicas" .Values.server.replicas) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "sayso.metadata" (dict "root" .) | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "sayso.selector" . | nindent 4 }}
    app.kubernetes.io/component: server
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
