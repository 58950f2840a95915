# For Kueue's own chart.
controllerManager:
  featureGates:
    - {name: ElasticJobsViaWorkloadSlices, enabled: false}
managerConfig:
  controllerManagerConfigYaml: |-
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration
    clientConnection: {qps: 100, burst: 200}
    managedJobsNamespaceSelector:
      matchExpressions:
        - {key: team, operator: Exists}
    integrations:
      frameworks:
        - batch/job
        - jobset.x-k8s.io/jobset
        - ray.io/rayjob
        - trainer.kubeflow.org/trainjob
    multiKueue:
      origin: hub
      workerLostTimeout: 10m
