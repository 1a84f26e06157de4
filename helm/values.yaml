image:
  repository: ""  # required: where you pushed the image that the Dockerfile builds
  tag: ""  # default: the chart's appVersion
  digest: ""  # wins over the tag
  pullPolicy: IfNotPresent
  pullSecrets: []  # names of Secrets

# Set exactly one of these two.
config: ""  # the text of sayso.toml: --set-file config=sayso.toml
app: ""  # module:attribute of an App in your image

publicUrl: ""  # the origin that browsers use; default: the Ingress's

# Secrets that already exist. No value of this chart holds a credential.
database:
  secret: {name: sayso, key: database-url}
redis:
  secret: {name: sayso, key: redis-url}

# For every container, in Kubernetes' own form: a provider's key, or a private CA.
env: []
envFrom: []
volumes: []
volumeMounts: []

migration:
  enabled: true
  # A role that may run DDL, and owns the tables that need a trigger. Default: database.secret.
  secret: {name: "", key: database-url}
  grantTo: ""  # the role in database.secret, which is then granted Sayso's tables
  deadlineSeconds: 240
  podAnnotations: {}
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 512Mi}

server:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}

# Each queue has its own Deployment. What a queue does not set comes from `defaults`.
workers:
  defaults:
    replicas: 2  # with autoscaling, the fewest
    maxReplicas: 8
    targetQueueDepth: 50  # waiting runs for each pod
    processes: 1
    resources:
      requests: {cpu: 250m, memory: 256Mi}
      limits: {memory: 1Gi}
  propose: {}
  resolve: {}
  execute: {}

# Scaling on queue depth needs KEDA, and a Prometheus that scrapes the server.
autoscaling:
  enabled: false
  prometheusUrl: ""
  authenticationRef: ""  # a KEDA TriggerAuthentication
  authModes: ""  # such as "bearer"

# Keep this at least 10 above the app's limits.drain, which is 25 unless you change it.
terminationGracePeriodSeconds: 40

disruptionBudget:
  enabled: true
  maxUnavailable: 1

service:
  type: ClusterIP
  port: 80
  annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

networkPolicy:
  enabled: false
  from: []  # peers that may reach the server, besides the release's namespace
  egress: []  # rules for the database, Redis and the provider; with none, egress stays open

monitoring:
  serviceMonitor: {enabled: false, interval: 30s, labels: {}}
  rules: {enabled: false, labels: {}, without: []}  # `without` names alerts to leave out
  dashboard: {enabled: false, labels: {grafana_dashboard: "1"}}

serviceAccountName: ""  # one that already exists; Sayso never calls the Kubernetes API
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
