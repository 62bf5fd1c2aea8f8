# The whole system on one machine. docs/operations.md says how to start it.
name: fanline

x-fanline: &fanline
  # Each service gets a tag of its own, over the same layers: Docker can refuse two builds of one.
  pull_policy: build
  build: {context: .., dockerfile: deploy/Dockerfile}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Any other FANLINE_* setting in deploy/.env reaches every process too.
  env_file: [{path: .env, required: false}]
  environment: &settings
    FANLINE_DATABASE_URL: postgresql://fanline:${POSTGRES_PASSWORD:?Run deploy/make-env first}@postgres/fanline
    FANLINE_CACHE_URL: redis://cache
    FANLINE_QUEUE_URL: redis://queue
    FANLINE_OPENSEARCH_URL: http://opensearch:9200
    FANLINE_SERVICE_KEY: ${FANLINE_SERVICE_KEY:?Run deploy/make-env first}
    FANLINE_METRICS_TOKEN: ${FANLINE_METRICS_TOKEN:?Run deploy/make-env first}

x-part: &part
  <<: *fanline
  restart: unless-stopped
  stop_grace_period: 30s
  # The Redis servers and OpenSearch need not be ready: Fanline connects when they are.
  depends_on:
    migrate: {condition: service_completed_successfully}
    cache: {condition: service_started}
    queue: {condition: service_started}
    opensearch: {condition: service_started}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
    interval: 10s
    timeout: 5s
    start_period: 20s

services:
  api:
    <<: *part
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    # On loopback, for a proxy that adds TLS.
    ports: ["127.0.0.1:${API_PORT:-8000}:8000"]

  worker:
    <<: *part
    command: [worker]
    environment:
      <<: *settings
      FANLINE_WORKER_METRICS_PORT: "8000"

  migrate:
    <<: *fanline
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:18
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: fanline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      # Over TCP, because the temporary server of the first start listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=fanline]
      interval: 2s
      retries: 60

  cache:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, "", --maxmemory, 1gb, --maxmemory-policy, allkeys-lru]

  queue:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, ""]

  opensearch:
    image: opensearchproject/opensearch:3.5.0
    restart: unless-stopped
    environment:
      discovery.type: single-node
      # It has no published port.
      DISABLE_SECURITY_PLUGIN: "true"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
    volumes: ["opensearch:/usr/share/opensearch/data"]

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    restart: unless-stopped
    secrets: [metrics_token]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [monitoring]
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?Run deploy/make-env first}
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/fanline.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/fanline.yml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/fanline.json:ro
    ports: ["127.0.0.1:3000:3000"]

secrets:
  metrics_token: {environment: FANLINE_METRICS_TOKEN}

volumes: {postgres: {}, opensearch: {}, prometheus: {}}
