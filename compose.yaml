# A fleet on one machine, for your own PostgreSQL database and the sayso.toml beside this file.
name: sayso

x-sayso: &sayso
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  extra_hosts: ["host.docker.internal:host-gateway"]
  env_file:
    - {path: .env, required: false}  # such as the provider's key
  environment:
    SAYSO_APP: /etc/sayso/sayso.toml
    SAYSO_DATABASE_URL: ${SAYSO_DATABASE_URL:?set it to the URL of your PostgreSQL database}
    SAYSO_REDIS_URL: redis://redis:6379/0
  configs:
    - {source: sayso, target: /etc/sayso/sayso.toml}

x-running: &running
  <<: *sayso
  restart: unless-stopped
  stop_grace_period: 40s  # longer than limits.drain
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
    interval: 10s
    timeout: 5s
    start_period: 30s

services:
  migrate:
    <<: *sayso
    command: [migrate]
  server:
    <<: *running
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
  worker:
    <<: *running
    command: [worker, --host, 0.0.0.0, --port, "8000"]
  redis:
    image: redis:7-alpine
    # The database is the record, so Redis needs no disk.
    command: [redis-server, --save, "", --maxmemory-policy, noeviction]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

configs:
  sayso:
    file: sayso.toml
