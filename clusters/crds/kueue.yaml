# Compact CRDs: the real names and the defaults that controllers rely on. Other fields pass unchecked.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: resourceflavors.kueue.x-k8s.io}
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: ResourceFlavor
    plural: resourceflavors
    shortNames: [rf]
  versions:
  - name: v1beta2
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusterqueues.kueue.x-k8s.io}
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: ClusterQueue
    plural: clusterqueues
    shortNames: [cq]
  versions:
  - name: v1beta2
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
              queueingStrategy: {type: string, default: BestEffortFIFO}
              stopPolicy: {type: string, default: None}
              flavorFungibility:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  whenCanBorrow: {type: string, default: MayStopSearch}
                  whenCanPreempt: {type: string, default: TryNextFlavor}
                default: {}
              preemption:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  withinClusterQueue: {type: string, default: Never}
                  reclaimWithinCohort: {type: string, default: Never}
                  borrowWithinCohort:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      policy: {type: string, default: Never}
                    default: {}
                default: {}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: localqueues.kueue.x-k8s.io}
spec:
  group: kueue.x-k8s.io
  scope: Namespaced
  names:
    kind: LocalQueue
    plural: localqueues
    shortNames: [lq]
  versions:
  - name: v1beta2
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
              stopPolicy: {type: string, default: None}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: workloads.kueue.x-k8s.io}
spec:
  group: kueue.x-k8s.io
  scope: Namespaced
  names:
    kind: Workload
    plural: workloads
    shortNames: [kwl]
  versions:
  - name: v1beta2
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
              active: {type: boolean, default: true}
              podSets:
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    name: {type: string, default: main}
                    count: {type: integer, default: 1}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: workloadpriorityclasses.kueue.x-k8s.io}
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: WorkloadPriorityClass
    plural: workloadpriorityclasses
    shortNames: [wpc]
  versions:
  - name: v1beta2
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: admissionchecks.kueue.x-k8s.io}
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: AdmissionCheck
    plural: admissionchecks
    shortNames: [ac]
  versions:
  - name: v1beta2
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
              controllerName: {type: string}
            required: [controllerName]
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: multikueueconfigs.kueue.x-k8s.io}
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: MultiKueueConfig
    plural: multikueueconfigs
    shortNames: [mkconf]
  versions:
  - name: v1beta2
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
              clusters:
                type: array
                items: {type: string, maxLength: 256}
                minItems: 1
                maxItems: 20
                x-kubernetes-validations:
                - {rule: "self.all(a, self.exists_one(b, a == b))", message: must be unique}
            required: [clusters]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: multikueueclusters.kueue.x-k8s.io}
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: MultiKueueCluster
    plural: multikueueclusters
    shortNames: [mkc]
  versions:
  - name: v1beta2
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
              clusterSource:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  kubeConfig:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      locationType: {type: string, default: Secret}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
