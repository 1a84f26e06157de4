{{- if .Values.autoscaling.enabled }}
{{- range $queue, $worker := include "sayso.workers" . | fromYaml }}
{{- if gt (int $worker.replicas) (int $worker.maxReplicas) }}
{{- fail (printf "workers.%s has more replicas than its maxReplicas." $queue) }}
{{- end }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "sayso.metadata" (dict "root" $ "suffix" $queue) | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "sayso.name" $ }}-{{ $queue }}
  minReplicaCount: {{ $worker.replicas }}
  maxReplicaCount: {{ $worker.maxReplicas }}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ required "Autoscaling needs autoscaling.prometheusUrl." $.Values.autoscaling.prometheusUrl | quote }}
        query: 'max(sayso_queue_depth{ {{- include "sayso.series" $ }}, queue="{{ $queue }}"})'
        threshold: {{ int $worker.targetQueueDepth | quote }}
        {{- /* A failed scrape is not an empty queue. */}}
        ignoreNullValues: "false"
        {{- with $.Values.autoscaling.authModes }}
        authModes: {{ quote . }}
        {{- end }}
      {{- with $.Values.autoscaling.authenticationRef }}
      authenticationRef: {name: {{ quote . }}}
      {{- end }}
{{- end }}
{{- end }}
