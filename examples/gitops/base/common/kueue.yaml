apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
clientConnection: {qps: 100, burst: 200}
integrations:
  frameworks:
    - batch/job
    - jobset.x-k8s.io/jobset
    - ray.io/rayjob
    - trainer.kubeflow.org/trainjob
multiKueue:
  origin: hub
  workerLostTimeout: 10m
