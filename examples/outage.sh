#!/bin/sh
# A job ends while its worker is cut off, and the manager learns of it afterwards. It needs kubectl and curl.
#   mkharness exec -- examples/outage.sh
set -eu

post() {
  curl --silent --show-error --fail-with-body --unix-socket "$MKHARNESS_CONTROL" "http://fleet/v1/$1" --data "$2"
}

kubectl apply -f - <<'YAML'
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  labels: {kueue.x-k8s.io/queue-name: user-queue}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}]
YAML
kubectl wait job/train --for=jsonpath='{.status.active}'=1 --timeout=60s
worker=$(kubectl get workloads -o jsonpath='{.items[0].status.clusterName}')
echo "running on $worker"

post steps '{"step": "inject", "name": "outage",
             "fault": {"action": "hang", "client": "kueue@manager", "cluster": "'"$worker"'"}}'
post steps '{"step": "end-job", "kind": "Job", "name": "train"}'
kubectl --context "$worker" wait job/train --for=condition=Complete --timeout=60s
post steps '{"step": "wait-hit", "name": "outage"}'
test -z "$(kubectl get job/train -o jsonpath='{.status.completionTime}')"

post steps '{"step": "end-fault", "name": "outage"}'
kubectl wait job/train --for=condition=Complete --timeout=60s

post rewind '{"test": "outage"}'
jobs=$(kubectl get jobs -o name)
test -z "$jobs"
echo "rewound"
