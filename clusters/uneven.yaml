# One small worker, one large, and one with GPUs.
version: 1
workers:
  - name: small
    quota: {cpu: 4, memory: 16Gi, gpu: 0}
  - name: large
    quota: {cpu: 64, memory: 256Gi, gpu: 0}
  - name: gpus
    quota: {cpu: 16, memory: 128Gi, gpu: 8}
