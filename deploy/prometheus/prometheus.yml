# For compose.yaml. Docker's DNS gives one address for each replica of a service.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: deadpan-ingest
    dns_sd_configs: [{names: [ingest], type: A, port: 9700}]
  - job_name: deadpan-work
    dns_sd_configs: [{names: [work], type: A, port: 9700}]
  - job_name: deadpan-work-gpu
    dns_sd_configs: [{names: [work-gpu], type: A, port: 9700}]
  - job_name: deadpan-serve
    dns_sd_configs: [{names: [serve], type: A, port: 9700}]
