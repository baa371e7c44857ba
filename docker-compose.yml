# docs/deployment.md explains this file and its variables.

x-shaderdelta: &shaderdelta
  build: .
  image: shaderdelta
  init: true
  restart: unless-stopped
  user: "${SHADERDELTA_UID:-1000}"
  cap_drop: [ALL]
  security_opt:
    - no-new-privileges:true
    # bubblewrap needs these three. Without them, a patch that changes code is refused.
    - seccomp:unconfined
    - apparmor:unconfined
    - systempaths=unconfined
  environment: &servers
    SHADERDELTA_DATABASE_URL: postgresql://shaderdelta:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/shaderdelta
    SHADERDELTA_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-project-volumes: &project-volumes
  - ${SHADERDELTA_PROJECT:?set it to the folder that holds shaderdelta.toml}:/project
  - cache:/cache

x-health: &health
  interval: 30s
  timeout: 20s
  start_period: 60s

services:
  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=1000] # For 100 workers: see docs/deployment.md.
    restart: unless-stopped
    environment:
      POSTGRES_USER: shaderdelta
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, shaderdelta]
      interval: 5s
      retries: 12

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction, --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      retries: 12

  migrate:
    <<: *shaderdelta
    command: [shaderdelta, db, upgrade]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  worker:
    <<: *shaderdelta
    command: [shaderdelta, worker]
    volumes: ["/cache"] # Each worker has its own, and sees nothing of the project.
    healthcheck:
      <<: *health
      test: [CMD, shaderdelta, doctor, --service, worker]

  watcher:
    <<: *shaderdelta
    command: [shaderdelta, watch]
    environment:
      <<: *servers
      SHADERDELTA_FORGE_TOKEN: ${SHADERDELTA_FORGE_TOKEN:-}
      SHADERDELTA_NOTIFY_URL: ${SHADERDELTA_NOTIFY_URL:-}
    volumes: *project-volumes
    healthcheck:
      <<: *health
      test: [CMD, shaderdelta, doctor, --service, watcher]

  dashboard:
    <<: *shaderdelta
    command: [shaderdelta, serve, --host, 0.0.0.0, --port, "8050"]
    environment:
      <<: *servers
      SHADERDELTA_WEBHOOK_SECRET: ${SHADERDELTA_WEBHOOK_SECRET:-}
    volumes: *project-volumes
    ports: ["${SHADERDELTA_LISTEN:-127.0.0.1:8050}:8050"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8050/api/v1/health')"]

volumes:
  postgres:
  redis:
  cache:
