# Compact CRDs: the real names and the defaults that controllers rely on. Other fields pass unchecked.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rayjobs.ray.io}
spec:
  group: ray.io
  scope: Namespaced
  names: {kind: RayJob, plural: rayjobs}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              managedBy:
                type: string
                enum: [ray.io/kuberay-operator, kueue.x-k8s.io/multikueue]
                x-kubernetes-validations:
                - {rule: self == oldSelf, message: the field is immutable}
              backoffLimit: {type: integer, default: 0}
              submissionMode: {type: string, default: K8sJobMode}
              ttlSecondsAfterFinished: {type: integer, default: 0}
              rayClusterSpec:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  headGroupSpec: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  workerGroupSpecs:
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        groupName: {type: string}
                        replicas: {type: integer, default: 0}
                        minReplicas: {type: integer, default: 0}
                        maxReplicas: {type: integer, default: 2147483647}
                        numOfHosts: {type: integer, default: 1}
                      required: [groupName]
                required: [headGroupSpec]
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              failed: {type: integer, default: 0}
              succeeded: {type: integer, default: 0}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rayclusters.ray.io}
spec:
  group: ray.io
  scope: Namespaced
  names: {kind: RayCluster, plural: rayclusters}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              headGroupSpec: {type: object, x-kubernetes-preserve-unknown-fields: true}
              workerGroupSpecs:
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    groupName: {type: string}
                    replicas: {type: integer, default: 0}
                    minReplicas: {type: integer, default: 0}
                    maxReplicas: {type: integer, default: 2147483647}
                    numOfHosts: {type: integer, default: 1}
                  required: [groupName]
              managedBy:
                type: string
                enum: [ray.io/kuberay-operator, kueue.x-k8s.io/multikueue]
                x-kubernetes-validations:
                - {rule: self == oldSelf, message: the field is immutable}
            required: [headGroupSpec]
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
