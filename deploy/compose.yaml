# Footwatch on Kafka and PostgreSQL, with Prometheus and Grafana, on one machine.
# It needs deploy/.env: see docs/deployment.md. Ports are published on loopback only.
name: footwatch

x-footwatch: &footwatch
  image: footwatch
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  volumes: [data:/data, ./site.yaml:/etc/footwatch/site.yaml:ro]
  environment:
    FOOTWATCH_SITE: /etc/footwatch/site.yaml
    FOOTWATCH_PUBLIC_URL: http://127.0.0.1:8080
    FOOTWATCH_KAFKA: kafka:9092
    FOOTWATCH_DATABASE_URL: postgresql://footwatch:${POSTGRES_PASSWORD:?see docs/deployment.md}@postgres/footwatch
    FOOTWATCH_METRICS_TOKEN: ${METRICS_TOKEN:?see docs/deployment.md}

services:
  migrate:
    <<: *footwatch
    build: {context: .., dockerfile: deploy/Dockerfile}
    pull_policy: build
    command: [migrate]
    depends_on:
      kafka: {condition: service_healthy}
      postgres: {condition: service_healthy}

  footwatch:
    <<: *footwatch
    restart: unless-stopped
    stop_grace_period: 60s
    ports: [127.0.0.1:8080:8080]
    depends_on:
      migrate: {condition: service_completed_successfully}

  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    volumes: [kafka:/var/lib/kafka/data]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 15s
      retries: 10

  postgres:
    image: postgres:17
    restart: unless-stopped
    volumes: [postgres:/var/lib/postgresql/data]
    environment:
      POSTGRES_USER: footwatch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck:
      test: [CMD, pg_isready, --host, "127.0.0.1", --username, footwatch]
      interval: 5s
      retries: 20

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    secrets: [metrics_token]
    volumes:
      - prometheus:/prometheus
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../charts/footwatch/files/rules.yaml:/etc/prometheus/rules.yaml:ro
    ports: [127.0.0.1:9090:9090]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?see docs/deployment.md}
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/footwatch.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/footwatch.yaml:ro
      - ../charts/footwatch/files/dashboards:/etc/footwatch/dashboards:ro
    ports: [127.0.0.1:3000:3000]

secrets:
  metrics_token: {environment: METRICS_TOKEN}

volumes:
  data:
  kafka:
  postgres:
  prometheus:
