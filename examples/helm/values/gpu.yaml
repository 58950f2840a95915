# Only the vision team may use the GPUs.
flavor:
  name: a100
  nodeLabels: {accelerator: a100}
teams:
  vision:
    quota: {cpu: 64, memory: 512Gi, nvidia.com/gpu: 8}
    runtime: torch-gpu
