# mc3d, Prometheus and Grafana on one machine. Run ./make-secrets.sh once, then `docker compose up --build -d`.
name: mc3d

x-confined: &confined
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  mc3d:
    <<: *confined
    build:
      context: ../..
      dockerfile: deploy/container/Dockerfile
    ports: ["127.0.0.1:8750:8750"]
    networks: [scraping]
    volumes:
      # Mount the folder, since a mount of the file would not follow an editor that replaces it.
      - ./mc3d:/etc/mc3d:ro
      - store:/var/lib/mc3d
      - models:/var/cache/mc3d
    secrets: [admin, pipeline, reviewer, prometheus, text-key]
    environment:
      MC3D_URL: http://127.0.0.1:8750       # These two are for `docker compose exec mc3d mc3d status`.
      MC3D_TOKEN_FILE: /run/secrets/admin
      HF_TOKEN:                             # Passed on if you have set it, for gated models.
    ulimits: {core: 0}                      # No core dumps: memory holds users' text.
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8750/-/ready')"]
      start_period: 30m

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
    ports: ["127.0.0.1:9090:9090"]
    networks: [scraping, querying]
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    secrets: [prometheus]

  grafana:
    <<: *confined
    image: grafana/grafana:12.3.3
    ports: ["127.0.0.1:3000:3000"]
    networks: [querying]
    volumes:
      - ./grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../grafana/dashboard.json:/etc/grafana/dashboards/mc3d.json:ro
      - grafana:/var/lib/grafana
    secrets: [grafana-password, grafana-key]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana-password
      GF_SECURITY_SECRET_KEY__FILE: /run/secrets/grafana-key
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/mc3d.json
      # Turn off everything that would contact another host.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_SNAPSHOTS_EXTERNAL_ENABLED: "false"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"

networks:
  scraping:
  querying:

volumes:
  store:
  models:
  prometheus:
  grafana:

secrets:
  admin: {file: secrets/admin}
  pipeline: {file: secrets/pipeline}
  reviewer: {file: secrets/reviewer}
  prometheus: {file: secrets/prometheus}
  text-key: {file: secrets/text-key}
  grafana-password: {file: secrets/grafana-password}
  grafana-key: {file: secrets/grafana-key}
