version: 1
system: none
operators: false
reconcilers:
  - name: copier
    clusters: workers
    command: ["{{ python }}", copier_program.py, "{{ config }}"]
    env: {GREETING: "$HOME; hello {{ cluster }}"}
    config: copier_program.json.j2
    ready: {http: "http://127.0.0.1:{{ port }}/readyz", log: started as}
    webhooks: copier_webhook.yaml
