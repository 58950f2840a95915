# Only the vision team may use the GPUs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base/common
  - ../../base/worker
  - ../../base/teams/vision
  - queues.yaml
