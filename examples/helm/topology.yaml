# mkharness check examples/helm/topology.yaml --kueue v0.19.2
version: 1
wiring: own
manager:
  name: hub
  apply:
    - &kueue
      chart: oci://registry.k8s.io/kueue/charts/kueue
      version: 0.19.2
      release: batch
      namespace: batch-system
      values: [values/kueue.yaml]
    - {chart: charts/queues, namespace: batch-system, values: [values/hub.yaml]}
workers:
  - name: gpu
    apply: [*kueue, {chart: charts/queues, namespace: batch-system, values: [values/gpu.yaml]}]
    connect_as: batch-system/multikueue
  - name: cpu
    apply: [*kueue, {chart: charts/queues, namespace: batch-system, values: [values/cpu.yaml]}]
    connect_as: batch-system/multikueue
samples: [../gitops/samples]
