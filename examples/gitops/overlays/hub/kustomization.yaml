# The manager. Jobs are submitted here.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base/common
  - ../../base/teams/vision
  - ../../base/teams/search
  - workers.yaml
  - queues.yaml
