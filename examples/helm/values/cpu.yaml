teams:
  vision:
    quota: {cpu: 32, memory: 128Gi}
  search:
    quota: {cpu: 64, memory: 256Gi}
