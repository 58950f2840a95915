apiVersion: batch/v1
kind: Job
metadata:
  name: reindex
  namespace: search
  labels:
    kueue.x-k8s.io/queue-name: main
    kueue.x-k8s.io/priority-class: urgent
spec:
  parallelism: 4
  completions: 4
  template:
    spec:
      priorityClassName: batch
      restartPolicy: Never
      containers:
        - name: index
          image: example.com/search/index:7
          resources:
            requests: {cpu: "2", memory: 8Gi}
