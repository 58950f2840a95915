apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: copier
webhooks:
  - name: stamp.example.com
    clientConfig:
      service: {namespace: copier-system, name: copier, path: /stamp}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}
    admissionReviewVersions: [v1]
    sideEffects: None
