# Compact CRDs: the real names, each spec's own fields, and the defaults that controllers rely on. The rest is unchecked.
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
          spec:
            type: object
            properties:
              nodeLabels: {type: object, additionalProperties: {type: string}}
              nodeTaints: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
              tolerations: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
              topologyName: {type: string}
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
            properties:
              resourceGroups: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
              namespaceSelector: {type: object, x-kubernetes-preserve-unknown-fields: true}
              admissionChecksStrategy: {type: object, x-kubernetes-preserve-unknown-fields: true}
              cohortName: {type: string}
              fairSharing: {type: object, x-kubernetes-preserve-unknown-fields: true}
              admissionScope: {type: object, x-kubernetes-preserve-unknown-fields: true}
              concurrentAdmissionPolicy: {type: object, x-kubernetes-preserve-unknown-fields: true}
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
            properties:
              clusterQueue: {type: string}
              fairSharing: {type: object, x-kubernetes-preserve-unknown-fields: true}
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
            properties:
              queueName: {type: string}
              priority: {type: integer}
              priorityClassRef: {type: object, x-kubernetes-preserve-unknown-fields: true}
              maximumExecutionTimeSeconds: {type: integer}
              preemptionGates: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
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
            properties:
              parameters: {type: object, x-kubernetes-preserve-unknown-fields: true}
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
            properties:
              quotaManagement: {type: string}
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
---
# The last three are served only so that a test which uses one is skipped by name.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: cohorts.kueue.x-k8s.io}
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names: {kind: Cohort, plural: cohorts}
  versions:
  - name: v1beta2
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: topologies.kueue.x-k8s.io}
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names: {kind: Topology, plural: topologies}
  versions:
  - name: v1beta2
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: provisioningrequestconfigs.kueue.x-k8s.io}
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names: {kind: ProvisioningRequestConfig, plural: provisioningrequestconfigs}
  versions:
  - name: v1beta2
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
