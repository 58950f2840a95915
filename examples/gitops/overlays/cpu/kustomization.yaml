# Both teams share this worker, which has no GPU.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base/common
  - ../../base/worker
  - ../../base/teams/vision
  - ../../base/teams/search
  - queues.yaml
