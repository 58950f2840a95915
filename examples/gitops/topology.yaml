# mkharness check examples/gitops/topology.yaml --kueue v0.19.2
version: 1
wiring: own
manager: {name: hub, apply: [overlays/hub]}
workers:
  - {name: gpu, apply: [overlays/gpu], connect_as: kueue-system/multikueue}
  - {name: cpu, apply: [overlays/cpu], connect_as: kueue-system/multikueue}
samples: [samples]
