# See docs/operations.md#deployment. Secrets come from .env, beside this file.
name: deadpan

x-settings: &settings
  DEADPAN_DATABASE_URL: postgresql://deadpan:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres:5432/deadpan
  DEADPAN_KAFKA_BROKERS: kafka:19092
  DEADPAN_CONFIG: /etc/deadpan/deadpan.toml
  DEADPAN_MODEL: ${DEADPAN_MODEL:-cascade}
  DEADPAN_RETENTION: ${DEADPAN_RETENTION:-}

# The image's own health check asks /readyz.
x-deadpan: &deadpan
  build: {context: .., dockerfile: deploy/Dockerfile}
  environment: *settings
  volumes:
    - ./config:/etc/deadpan:ro  # The folder, so that an editor's new file is seen.
    - models:/home/deadpan  # It holds the log of erasures too.
  depends_on:
    kafka: {condition: service_healthy}
    migrate: {condition: service_completed_successfully}
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

services:
  kafka:
    image: apache/kafka:4.2.2  # Before going higher, read docs/runbook.md#failures.
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]
      interval: 30s
      timeout: 20s
      start_period: 60s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: deadpan
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, deadpan]
      interval: 5s
      start_period: 30s
    restart: unless-stopped

  migrate:
    <<: *deadpan
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck: {disable: true}
    restart: "no"

  ingest:
    <<: *deadpan
    command: [ingest, --subreddit, "${SUBREDDITS:-}"]
    environment:
      <<: *settings
      DEADPAN_REDDIT_CLIENT_ID: ${DEADPAN_REDDIT_CLIENT_ID:-}
      DEADPAN_REDDIT_CLIENT_SECRET: ${DEADPAN_REDDIT_CLIENT_SECRET:-}
      DEADPAN_REDDIT_USER_AGENT: ${DEADPAN_REDDIT_USER_AGENT:-}

  work:
    <<: *deadpan
    command: [work, --device, cpu]
    deploy: {replicas: 2}

  work-gpu:
    <<: *deadpan
    profiles: [gpu]
    build: {context: .., dockerfile: deploy/Dockerfile, args: {FLAVOUR: cuda}}
    command: [work, --device, auto]  # Without its GPU it goes on, and an alert says so.
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  serve:
    <<: *deadpan
    command: [serve, --host, 0.0.0.0, --port, "8000", --device, cpu]
    environment:
      <<: *settings
      DEADPAN_SERVE_TOKEN: ${DEADPAN_SERVE_TOKEN:?set it in deploy/.env}
    ports: ["127.0.0.1:8000:8000"]

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.6.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/deadpan.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
    restart: unless-stopped

volumes:
  grafana:
  kafka:
  models:
  postgres:
  prometheus:
