# A team's queues and a job for them, as they were written for Kueue's v1beta1. The Namespace is last on purpose.
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata: {name: reports, namespace: finance}
spec:
  clusterQueue: cluster-queue
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: WorkloadPriorityClass
metadata: {name: month-end}
value: 70
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ledger
  namespace: finance
  labels:
    kueue.x-k8s.io/queue-name: reports
    kueue.x-k8s.io/priority-class: month-end
spec:
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: ledger
          image: example.invalid/ledger
          resources:
            requests: {cpu: 750m}
---
apiVersion: v1
kind: Namespace
metadata: {name: finance}
