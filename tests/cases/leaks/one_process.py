"""A controller as a compiled one would be: a program that knows nothing of the harness, serving several clusters.

Usage: one_process.py leaky|corrected KUBECONFIG...
"""

import base64
import json
import ssl
import sys
import threading
import urllib.request

import yaml

KINDS = {
    "TrainJob": "trainer.kubeflow.org/v1alpha1/namespaces/default/trainjobs",
    "TrainingRuntime": "trainer.kubeflow.org/v1alpha1/namespaces/default/trainingruntimes",
    "ClusterTrainingRuntime": "trainer.kubeflow.org/v1alpha1/clustertrainingruntimes",
    "RayJob": "ray.io/v1/namespaces/default/rayjobs",
    "RayCluster": "ray.io/v1/namespaces/default/rayclusters",
    "Workload": "kueue.x-k8s.io/v1beta2/namespaces/default/workloads",
}


class Client:
    def __init__(self, kubeconfig):
        with open(kubeconfig) as file:
            config = yaml.safe_load(file)
        cluster, token = config["clusters"][0]["cluster"], config["users"][0]["user"]["token"]
        self.server = cluster["server"]
        self.tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/apply-patch+yaml"}

    def open(self, kind, rest, body=None):
        url, data = f"{self.server}/apis/{KINDS[kind]}{rest}", body and json.dumps(body).encode()
        request = urllib.request.Request(url, data, self.headers, method="PATCH" if body else "GET")
        return urllib.request.urlopen(request, context=self.tls)


def pod_counts(job, reader):
    if job["kind"] == "TrainJob":
        reference = job["spec"]["runtimeRef"]
        runtime = json.load(reader.open(reference["kind"], f"/{reference['name']}"))
        return {"node": runtime["spec"]["mlPolicy"]["numNodes"]}
    name = job.get("status", {}).get("rayClusterName")
    spec = json.load(reader.open("RayCluster", f"/{name}"))["spec"] if name else job["spec"]["rayClusterSpec"]
    return {group["groupName"]: group["replicas"] for group in spec["workerGroupSpecs"]}


def serve(kind, client, reader):
    for line in client.open(kind, "?watch=true&resourceVersion=0"):
        job = json.loads(line)["object"]
        client.open("Workload", f"/{job['metadata']['name']}?fieldManager=mine", workload(job, pod_counts(job, reader)))


def workload(job, counts):
    template = {"spec": {"containers": [{"name": "main", "image": "none"}]}}
    name, uid = job["metadata"]["name"], job["metadata"]["uid"]
    owner = {"apiVersion": job["apiVersion"], "kind": job["kind"], "name": name, "uid": uid}
    pod_sets = [{"name": each, "count": count, "template": template} for each, count in counts.items()]
    head = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload"}
    return {**head, "metadata": {"name": name, "ownerReferences": [owner]}, "spec": {"podSets": pod_sets}}


if __name__ == "__main__":
    clients = [Client(path) for path in sys.argv[2:]]
    for own in clients:
        for watched in ("TrainJob", "RayJob"):
            threading.Thread(target=serve, args=(watched, own, clients[-1] if sys.argv[1] == "leaky" else own)).start()
