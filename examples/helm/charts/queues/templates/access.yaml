{{- if not .Values.workers }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: multikueue}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: multikueue}
rules:
  {{- range $group, $resource := .Values.dispatched }}
  - apiGroups: [{{ $group }}]
    resources: [{{ $resource }}]
    verbs: [get, list, watch, create, delete]
  {{- end }}
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads/status]
    verbs: [get, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: multikueue}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: multikueue}
subjects:
  - {kind: ServiceAccount, name: multikueue, namespace: {{ .Release.Namespace }}}
{{- end }}
