# One broker, one worker and their monitoring, for a single machine. Only the API asks for a
# password, so every port is published on 127.0.0.1 only.
name: streamnb

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 0
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,STACK://:9093,CONTROLLER://:9094
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,STACK://kafka:9093
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,STACK:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 0@localhost:9094
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0

  streamnb:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    # Part of the transactional id: a new container then ends the transaction that the last left.
    hostname: streamnb
    restart: unless-stopped
    depends_on: [kafka]
    ports: ["127.0.0.1:9464:9464"]
    environment:
      STREAMNB_KAFKA__BOOTSTRAP_SERVERS: kafka:9093
    volumes:
      - ${STREAMNB_CONFIG:-./streamnb.toml}:/etc/streamnb/streamnb.toml:ro
      - state:/var/lib/streamnb
    read_only: true
    tmpfs: ["/tmp:mode=1777"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 15s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:9464/readyz")
      interval: 10s
      start_period: 2m

  # STREAMNB_API__TOKEN=... docker compose --profile api up
  api:
    profiles: [api]
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [api]
    restart: unless-stopped
    depends_on: [kafka]
    ports: ["127.0.0.1:8080:8080"]
    environment:
      STREAMNB_KAFKA__BOOTSTRAP_SERVERS: kafka:9093
      STREAMNB_API__TOKEN:  # from the shell; without it, the API refuses to start
    volumes:
      - ${STREAMNB_CONFIG:-./streamnb.toml}:/etc/streamnb/streamnb.toml:ro
    read_only: true
    tmpfs: ["/tmp:mode=1777"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 15s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:8080/readyz")
      interval: 10s
      start_period: 2m

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.3.1
    restart: unless-stopped
    depends_on: [prometheus]
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/streamnb.json
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/streamnb.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/streamnb.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/streamnb.json:ro

volumes:
  kafka:
  state:
  prometheus:
