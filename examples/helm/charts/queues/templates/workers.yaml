{{- range .Values.workers }}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueCluster
metadata: {name: {{ . }}}
spec:
  clusterSource:
    kubeConfig: {locationType: Secret, location: {{ . }}-kubeconfig}
{{- end }}
{{- range $name, $workers := .Values.checks }}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueConfig
metadata: {name: {{ $name }}}
spec:
  clusters: {{ toJson $workers }}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata: {name: {{ $name }}}
spec:
  controllerName: kueue.x-k8s.io/multikueue
  parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: {{ $name }}}
{{- end }}
