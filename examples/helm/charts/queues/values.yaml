# The hub has `workers` and `checks`. A cluster with neither is a worker.
workers: []
checks: {}
flavor:
  name: standard
  nodeLabels: {}
teams: {}
# What the hub may do on a worker. It needs every kind that its Kueue has enabled.
dispatched:
  batch: jobs
  jobset.x-k8s.io: jobsets
  ray.io: rayjobs
  trainer.kubeflow.org: trainjobs
