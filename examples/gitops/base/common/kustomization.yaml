# What every cluster has. Kueue itself is installed from its release, and takes this ConfigMap.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [flavor.yaml, priorities.yaml]
configMapGenerator:
  - name: kueue-manager-config
    namespace: kueue-system
    files: [controller_manager_config.yaml=kueue.yaml]
    options: {disableNameSuffixHash: true}
