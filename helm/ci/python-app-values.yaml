# An App in your own image, with its keys in a Secret and a private CA for the database and Redis.
image:
  repository: registry.example.com/shop
  tag: "2.4"
  pullSecrets: [registry]
app: shop_app:app
serviceAccountName: shop
envFrom:
  - secretRef: {name: shop}
volumes:
  - {name: ca, secret: {secretName: private-ca}}
volumeMounts:
  - {name: ca, mountPath: /etc/private-ca, readOnly: true}
server:
  replicas: 1
workers:
  defaults: {replicas: 1}
