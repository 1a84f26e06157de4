# Everything on: a role without DDL, an Ingress, network policies, scaling and monitoring.
image:
  repository: registry.example.com/sayso
config: |
  [tables.customer]
  operations = ["find", "update", "delete"]
  hide = ["tax_id"]

  [[rules]]
  match = "delete_*"
  ruling = "confirm"
  quorum = 2
  by = "others"
  expires = "4h"
migration:
  secret: {name: sayso-owner}
  grantTo: sayso_app
workers:
  execute:
    processes: 2
    maxReplicas: 4
    resources:
      requests: {cpu: "1", memory: 512Mi}
autoscaling:
  enabled: true
  prometheusUrl: http://prometheus-operated.monitoring:9090
ingress:
  enabled: true
  className: traefik
  host: sayso.example.com
  tlsSecret: sayso-tls
networkPolicy:
  enabled: true
  from:
    - namespaceSelector:
        matchExpressions:
          - {key: kubernetes.io/metadata.name, operator: In, values: [traefik, monitoring]}
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: data}
      ports: [{port: 5432}, {port: 6379}]
monitoring:
  serviceMonitor: {enabled: true, labels: {release: prometheus}}
  rules: {enabled: true, labels: {release: prometheus}}
  dashboard: {enabled: true}
