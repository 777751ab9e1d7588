global:
  scrape_interval: 15s
rule_files: [rules.yaml]
scrape_configs:
  - job_name: footwatch
    authorization: {credentials_file: /run/secrets/metrics_token}
    static_configs:
      - targets: ["footwatch:8080"]
