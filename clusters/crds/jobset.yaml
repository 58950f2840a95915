# Compact CRDs: the real names and the defaults that controllers rely on. Other fields pass unchecked.
# JobSet's stand-in has no webhook, so the defaults that the real one's sets are here too.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: jobsets.jobset.x-k8s.io}
spec:
  group: jobset.x-k8s.io
  scope: Namespaced
  names: {kind: JobSet, plural: jobsets}
  versions:
  - name: v1alpha2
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
              successPolicy: {type: object, x-kubernetes-preserve-unknown-fields: true, default: {operator: All}}
              startupPolicy:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                default: {startupPolicyOrder: AnyOrder}
              failurePolicy:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  restartStrategy: {type: string, default: Recreate}
              network:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                default: {}
                properties:
                  enableDNSHostnames: {type: boolean, default: true}
                  publishNotReadyAddresses: {type: boolean, default: true}
              replicatedJobs:
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    name: {type: string}
                    groupName: {type: string, default: default}
                    replicas: {type: integer, default: 1}
                    template:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        spec:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            completionMode: {type: string, default: Indexed}
                            template:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              properties:
                                spec:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    restartPolicy: {type: string, default: OnFailure}
                  required: [name]
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
