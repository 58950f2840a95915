workers: [gpu, cpu]
checks:
  any-worker: [gpu, cpu]
  cpu-worker: [cpu]
teams:
  vision:
    check: any-worker
    quota: {cpu: 96, memory: 640Gi, nvidia.com/gpu: 8}
    runtime: torch-gpu
  search:
    check: cpu-worker
    quota: {cpu: 64, memory: 256Gi}
