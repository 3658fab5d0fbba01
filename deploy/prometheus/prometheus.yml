global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: streamnb
    static_configs:
      - targets: ["streamnb:9464"]

  # With `--profile api`. Without it this target is down, and raises no alert.
  - job_name: streamnb-api
    static_configs:
      - targets: ["api:8080"]
