apiVersion: v1
kind: Namespace
metadata:
  name: search
  labels: {team: search}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: search}
spec: {clusterQueue: search}
