# The Prometheus settings that deploy/compose uses. They are also an example for your own Prometheus.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yaml]

scrape_configs:
  - job_name: mc3d   # The alerts need "mc3d" in the name.
    authorization:
      credentials_file: /run/secrets/prometheus   # A token with the role metrics.
    static_configs:
      - targets: ["mc3d:8750"]   # List each replica, never a load balancer.
