{{/* A Deployment and its disruption budget. Takes root, component, args, resources and replicas. */}}
{{- define "sayso.deployment" -}}
{{- $values := .root.Values -}}
{{- $own := dict "app.kubernetes.io/component" .component -}}
{{- $selector := merge (include "sayso.selector" .root | fromYaml) $own -}}
{{- $metadata := include "sayso.metadata" (dict "root" .root "suffix" .component "labels" $own) -}}
{{- $args := concat .args (list "--host" "0.0.0.0" "--port" "8000") -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- $metadata | nindent 2 }}
spec:
  {{- with .replicas }}
  replicas: {{ . }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ merge (include "sayso.labels" .root | fromYaml) $own $values.podLabels | toJson }}
      {{- /* The file is read once, so a change to it must replace the pods. */}}
      annotations: {{ merge (dict "checksum/config" (sha256sum $values.config)) $values.podAnnotations | toJson }}
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ toJson $selector }}
      {{- include "sayso.pod" (dict "root" .root "args" $args "resources" .resources "databaseSecret" $values.database.secret "configMap" (include "sayso.name" .root)) | nindent 6 }}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          {{- /* Liveness asks nothing of the database or Redis: a restart would not bring them back. */}}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          {{- if eq .component "server" }}
          {{- /* Requests keep coming until every proxy has heard that the pod is going. */}}
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          {{- end }}
{{- if $values.disruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- $metadata | nindent 2 }}
spec:
  maxUnavailable: {{ $values.disruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ toJson $selector }}
{{- end }}
{{- end }}
