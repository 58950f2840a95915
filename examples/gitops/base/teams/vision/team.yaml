apiVersion: v1
kind: Namespace
metadata:
  name: vision
  labels: {team: vision}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: vision}
spec: {clusterQueue: vision}
