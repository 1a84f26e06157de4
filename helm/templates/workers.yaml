{{- range $queue, $worker := include "sayso.workers" . | fromYaml }}
{{- $args := list "worker" "--queue" $queue "--processes" (toString $worker.processes) }}
{{- /* With a scaler, a count here would be put back at every upgrade. */}}
{{- $replicas := ternary 0 $worker.replicas $.Values.autoscaling.enabled }}
---
{{ include "sayso.deployment" (dict "root" $ "component" $queue "args" $args "resources" $worker.resources "replicas" $replicas) }}
{{- end }}
