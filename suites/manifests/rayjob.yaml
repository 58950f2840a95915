# A RayJob in the shape that KubeRay users write: code in a ConfigMap, limits with and without requests.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: count-words
  labels:
    kueue.x-k8s.io/queue-name: user-queue
spec:
  entrypoint: python /home/ray/code/count.py
  shutdownAfterJobFinishes: true
  runtimeEnvYAML: |
    env_vars:
      CORPUS: "small"
  rayClusterSpec:
    rayVersion: "2.46.0"
    headGroupSpec:
      rayStartParams:
        dashboard-host: "0.0.0.0"
      template:
        spec:
          containers:
            - name: ray-head
              image: example.invalid/ray:2.46.0
              ports:
                - containerPort: 6379
                  name: gcs-server
                - containerPort: 8265
                  name: dashboard
              resources:
                limits: {cpu: "1", memory: 2G}
                requests: {cpu: 200m}
              volumeMounts:
                - mountPath: /home/ray/code
                  name: code
          volumes:
            - name: code
              configMap:
                name: count-words-code
    workerGroupSpecs:
      - groupName: cpu-group
        replicas: 2
        minReplicas: 1
        maxReplicas: 5
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: ray-worker
                image: example.invalid/ray:2.46.0
                resources:
                  limits: {cpu: "1.5", memory: 1G}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: count-words-code
data:
  count.py: |
    import ray
    ray.init()
