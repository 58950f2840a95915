# Compact CRDs: the real names and the defaults that controllers rely on. Other fields pass unchecked.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: trainjobs.trainer.kubeflow.org}
spec:
  group: trainer.kubeflow.org
  scope: Namespaced
  names: {kind: TrainJob, plural: trainjobs}
  versions:
  - name: v1alpha1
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
              suspend: {type: boolean, default: false}
              managedBy:
                type: string
                enum: [trainer.kubeflow.org/trainjob-controller, kueue.x-k8s.io/multikueue]
                x-kubernetes-validations:
                - {rule: self == oldSelf, message: the field is immutable}
                default: trainer.kubeflow.org/trainjob-controller
              runtimeRef:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  name: {type: string}
                  apiGroup: {type: string, default: trainer.kubeflow.org}
                  kind: {type: string, default: ClusterTrainingRuntime}
                required: [name]
            required: [runtimeRef]
          status: {type: object, minProperties: 1, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: trainingruntimes.trainer.kubeflow.org}
spec:
  group: trainer.kubeflow.org
  scope: Namespaced
  names: {kind: TrainingRuntime, plural: trainingruntimes}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              template:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  spec:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      failurePolicy:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          restartStrategy: {type: string, default: Recreate}
                      replicatedJobs:
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name: {type: string}
                            groupName: {type: string, default: default}
                            replicas: {type: integer, default: 1}
                          required: [name]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clustertrainingruntimes.trainer.kubeflow.org}
spec:
  group: trainer.kubeflow.org
  scope: Cluster
  names: {kind: ClusterTrainingRuntime, plural: clustertrainingruntimes}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              template:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  spec:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      failurePolicy:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          restartStrategy: {type: string, default: Recreate}
                      replicatedJobs:
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name: {type: string}
                            groupName: {type: string, default: default}
                            replicas: {type: integer, default: 1}
                          required: [name]
