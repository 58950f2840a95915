{{- range $team, $its := .Values.teams }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $team }}
  labels: {team: {{ $team }}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: {{ $team }}}
spec: {clusterQueue: {{ $team }}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: {{ $team }}}
spec:
  namespaceSelector:
    matchLabels: {team: {{ $team }}}
  {{- with $its.check }}
  admissionChecksStrategy:
    admissionChecks: [{name: {{ . }}}]
  {{- end }}
  resourceGroups:
    - coveredResources: {{ keys $its.quota | sortAlpha | toJson }}
      flavors:
        - name: {{ $.Values.flavor.name }}
          resources:
            {{- range $name, $amount := $its.quota }}
            - {name: {{ $name }}, nominalQuota: {{ $amount }}}
            {{- end }}
{{- if $its.runtime }}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: {{ $its.runtime }}, namespace: {{ $team }}}
spec:
  mlPolicy: {numNodes: 1}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata:
              labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
            spec:
              template:
                spec:
                  containers:
                    - name: node
                      image: example.com/vision/torch:2
                      resources:
                        requests: {cpu: "4", memory: 16Gi}
                        limits: {nvidia.com/gpu: "1"}
{{- end }}
{{- end }}
