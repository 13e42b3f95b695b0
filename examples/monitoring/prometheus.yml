# Scrapes a server on this machine: prometheus --config.file=examples/monitoring/prometheus.yml
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: streamsql
    static_configs:
      - targets: ["localhost:8433"]
    # Once the server has a password, and after CREATE USER prometheus PASSWORD '...':
    # basic_auth: {username: prometheus, password_file: streamsql-password}
